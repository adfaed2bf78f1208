// Shows one step of one slide, and follows the keys. It writes nothing into the notebook.

import { slidesOf, stepsOf } from "./steps.js";

const ON = ["ArrowRight", "ArrowDown", "PageDown", " "];
const BACK = ["ArrowLeft", "ArrowUp", "PageUp"];
const TAKES_KEYS = "input, textarea, select, [contenteditable=true], [role=slider]";
const SCREEN = { width: 1920, height: 1080, room: 960 }; // other screens are scaled from this one

export async function present(app, panel) {
  if (panel.hasClass("slides")) return;
  const presenter = new Presenter(app, panel);
  await presenter.start();
}

class Presenter {
  slide = []; // the cells that are laid out
  steps = [];
  step = 0; // may be past the end: the last step, while an output is still growing
  undo = [];

  constructor(app, panel) {
    Object.assign(this, { app, panel, notebook: panel.content });
  }

  get slides() {
    return slidesOf(this.notebook.widgets);
  }

  get number() {
    return this.slides.findIndex((slide) => slide.includes(this.slide[0]));
  }

  async start() {
    const { notebook, panel } = this;
    this.addClass(panel.node, "slides");
    for (let node = panel.node.parentElement; node !== document.body; node = node.parentElement) {
      this.addClass(node, "slides-ancestor");
    }
    this.drawEveryCell();
    this.addFooter();
    this.listen("keydown", (event) => this.onKey(event));
    this.listen("resize", () => this.layOut());
    this.connect(this.app.shell.currentChanged, () => this.stop());
    await Promise.all(notebook.widgets.map((cell) => cell.ready));
    if (!panel.hasClass("slides")) return; // stopped meanwhile

    const observer = new ResizeObserver(() => this.layOut());
    observer.observe(notebook.viewportNode);
    this.undo.push(() => observer.disconnect());
    this.connect(notebook.activeCellChanged, () => this.followSelection());
    this.followSelection();
    this.select();
  }

  stop() {
    for (const undo of this.undo.splice(0)) undo();
    if (this.panel.isDisposed) return;
    for (const cell of this.slide) cell.removeClass("slides-shown");
    this.panel.update(); // measure the panel again, now that it is back in its place
    this.notebook.activeCell?.node.scrollIntoView({ block: "center" });
  }

  // Moving

  go(by) {
    this.layOut();
    const step = Math.min(this.step, this.steps.length - 1) + by;
    if (this.steps[step]) this.show(this.slide, step);
    else this.show(this.slides[this.number + by], by > 0 ? 0 : Infinity);
    this.select();
  }

  jump(position) {
    this.show(this.slides.at(position), 0);
    this.select();
  }

  /** In an editor, the cursor can move on to a cell of another slide. */
  followSelection() {
    const { widgets, activeCell, activeCellIndex } = this.notebook;
    if (this.slide.includes(activeCell)) return;
    const before = this.slides.findLast((slide) => widgets.indexOf(slide[0]) <= activeCellIndex);
    this.show(before ?? this.slides[0], 0);
  }

  show(slide, step) {
    if (!slide) return;
    for (const cell of this.slide) cell.removeClass("slides-shown");
    for (const cell of slide) {
      cell.addClass("slides-shown");
      if (cell.model.type === "markdown") cell.rendered = true;
    }
    Object.assign(this, { slide, step });
    this.layOut();
    this.describe();
  }

  layOut() {
    if (!this.slide.length) return;
    const set = (name, value) => this.panel.node.style.setProperty(`--slides-${name}`, value);
    const scale = Math.min(innerWidth / SCREEN.width, innerHeight / SCREEN.height);
    const room = innerHeight - (SCREEN.height - SCREEN.room) * scale;
    set("scale", scale);
    set("room", `${room}px`);
    this.steps = stepsOf(this.slide, room);
    const { top, bottom } = this.steps[this.step] ?? this.steps.at(-1);
    set("top", `${top}px`);
    set("height", `${bottom - top}px`);
    const goesOn = this.step < this.steps.length - 1;
    this.counter.value = `${this.number + 1} / ${this.slides.length}${goesOn ? " …" : ""}`;
  }

  /** Select what Ctrl+Enter should run: the first code on the screen that has not run yet. */
  select() {
    const { notebook } = this;
    const screen = notebook.viewportNode.parentElement.getBoundingClientRect();
    const cells = this.slide.filter((cell) => {
      const { top, bottom } = cell.node.getBoundingClientRect();
      // To select a cell under a collapsed heading would open the heading, in the file too.
      return top < screen.bottom - 1 && bottom > screen.top + 1 && !cell.isHidden;
    });
    const code = cells.filter((cell) => cell.outputArea);
    const cell = code.find((each) => !each.model.executionCount) ?? code.at(-1) ?? cells[0];
    notebook.mode = "command";
    if (cell) notebook.activeCellIndex = notebook.widgets.indexOf(cell);
    notebook.deselectAll();
    (cell ?? notebook).node.focus({ preventScroll: true });
  }

  /** Run the selected cell where it is, and bring its output on to the screen. */
  async run() {
    const cell = this.notebook.activeCell;
    if (!this.slide.includes(cell)) return;
    await this.app.commands.execute("notebook:run-cell");
    if (!this.panel.hasClass("slides") || !this.slide.includes(cell)) return;
    this.layOut();
    if (cell.outputArea?.model.length) {
      const output = cell.outputArea.node.getBoundingClientRect().top;
      const y = output - this.slide[0].node.getBoundingClientRect().top;
      this.step = Math.max(this.step, this.steps.findIndex(({ bottom }) => bottom > y + 1));
      this.layOut();
    }
    if (this.notebook.mode === "command") this.select();
  }

  // Keys

  onKey(event) {
    const { target } = event;
    if (target !== document.body && !this.panel.node.contains(target)) return; // a dialog
    if (event.isComposing) return;
    const isTyping = Boolean(target.closest(TAKES_KEYS));
    const action = this.actionOf(event, isTyping);
    if (action) {
      event.preventDefault();
      event.stopPropagation();
      action();
    } else if (!isTyping && !event.ctrlKey && !event.metaKey && !/^(Enter|i)$/.test(event.key)) {
      // JupyterLab would add, cut or fold cells. A clicker's "blank" button sends B.
      event.stopPropagation();
    }
  }

  actionOf({ key, shiftKey, ctrlKey, metaKey, altKey }, isTyping) {
    if (key === "Enter" && (shiftKey || ctrlKey || metaKey || altKey)) return () => this.run();
    if (ctrlKey || metaKey || altKey || (isTyping && !key.startsWith("Page"))) return null;
    if (BACK.includes(key) || (key === " " && shiftKey)) return () => this.go(-1);
    if (ON.includes(key)) return () => this.go(1);
    return { Home: () => this.jump(0), End: () => this.jump(-1), Escape: () => this.stop() }[key];
  }

  // Setting up. Each of these notes how it is undone.

  /** JupyterLab draws only the cells that it expects to be in view. */
  drawEveryCell() {
    const { notebook } = this;
    const config = notebook.notebookConfig;
    notebook.notebookConfig = { ...config, windowingMode: "none" };
    notebook.update();
    this.undo.push(() => notebook.isDisposed || (notebook.notebookConfig = config));
  }

  addFooter() {
    const footer = Object.assign(document.createElement("footer"), { className: "slides-footer" });
    this.section = footer.appendChild(document.createElement("span"));
    this.counter = footer.appendChild(document.createElement("output"));
    for (const [textContent, title, onclick] of [
      ["‹", "Go back", () => this.go(-1)],
      ["›", "Go on", () => this.go(1)],
      ["×", "End the slides", () => this.stop()],
    ]) {
      const button = document.createElement("button");
      footer.append(Object.assign(button, { textContent, title, ariaLabel: title, onclick }));
    }
    this.panel.node.append(footer);
    this.undo.push(() => footer.remove());
  }

  /** Name the section, for a slide that has no heading of its own. */
  describe() {
    const { widgets } = this.notebook;
    const before = widgets.slice(0, widgets.indexOf(this.slide[0]) + 1);
    const headings = before.flatMap((cell) => cell.headings?.filter((h) => h.level <= 2) ?? []);
    this.section.textContent = headings.at(-1)?.text ?? "";
  }

  addClass(node, name) {
    node.classList.add(name);
    this.undo.push(() => node.classList.remove(name));
  }

  listen(type, listener) {
    addEventListener(type, listener, true); // before JupyterLab's own shortcuts
    this.undo.push(() => removeEventListener(type, listener, true));
  }

  connect(signal, slot) {
    signal.connect(slot);
    this.undo.push(() => signal.disconnect(slot));
  }
}
