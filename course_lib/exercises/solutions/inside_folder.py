from course_lib.tools import ToolError


def read_inside(folder, name):
    path = (folder / name).resolve()
    # One message for both, so that it does not tell which files exist outside.
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        raise ToolError(f"There is no file {name} in the folder.")
    return path.read_text(encoding="utf-8")
