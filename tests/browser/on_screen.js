// What a class sees of the slides now. It measures the text itself, and trusts no step's figures.
async () => {
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  const notebook = jupyterapp.shell.currentWidget.content;
  const view = notebook.viewportNode.parentElement.getBoundingClientRect();
  const footer = document.querySelector(".slides-footer").getBoundingClientRect();
  const seen = { parts: {}, cut: [], prose: 999, code: 999 };
  notebook.widgets.forEach((cell, index) => {
    if (!cell.node.offsetHeight) return;
    const texts = document.createTreeWalker(cell.node, NodeFilter.SHOW_TEXT);
    const boxes = [...cell.node.querySelectorAll("img")].map((picture) => [picture, picture]);
    while (texts.nextNode()) {
      const range = new Range();
      range.selectNode(texts.currentNode);
      if (range.toString().trim()) boxes.push([texts.currentNode.parentElement, range]);
    }
    let last;
    for (const [element, content] of boxes) {
      const isLive = element.closest(".jupyter-widgets"); // it scrolls inside its own box
      if (isLive || !element.checkVisibility({ visibilityProperty: true })) continue;
      for (const box of content.getClientRects()) {
        const slack = Math.min(box.height / 4, 8); // a line's box is taller than its letters
        const [top, bottom] = [box.top + slack, box.bottom - slack];
        if (box.height < 2 || bottom <= view.top || top >= view.bottom) continue;
        const text = content === element ? element.alt : content.toString();
        const isOutput = element.closest(".jp-OutputArea");
        const part = `${index} ${isOutput ? "output" : "source"}`;
        if (content !== last) seen.parts[part] = (seen.parts[part] ?? "") + text;
        last = content;
        const fits = top >= Math.max(view.top, 0) && bottom <= Math.min(view.bottom, footer.top);
        if (!fits || box.left < view.left - 1 || box.right > view.right + slack) seen.cut.push(text);
        if (content === element) continue; // a picture has no type size
        const kind = isOutput || element.closest("code, .cm-line") ? "code" : "prose";
        seen[kind] = Math.min(seen[kind], parseFloat(getComputedStyle(element).fontSize));
      }
    }
  });
  const counter = document.querySelector(".slides-footer output").value;
  return { ...seen, counter, isLast: /^(\d+) \/ \1$/.test(counter) };
}
