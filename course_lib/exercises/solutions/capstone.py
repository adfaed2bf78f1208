from .capstone_mend import mend
from .capstone_sturdy import sturdy_loop

my_agent = (sturdy_loop, mend)
