// From cells to slides, and from a slide to the steps that key presses go through.
//
// A slide's cells stand in one column. A step is the part of that column which is on the screen,
// from `top` to `bottom` in pixels.

// What a page costs, and what it costs to start one in each kind of place.
const COST = {
  page: 10,
  emptyPage: 6,
  prose: 2,
  code: 4,
  output: 5,
  blankLine: 15,
  line: 25,
  togetherWithLast: 60,
  anywhere: 200,
};

const typeOf = (cell) => cell.model.getMetadata("slideshow")?.slide_type;
const topOf = (element) => element.getBoundingClientRect().top;
const isDrawn = (element) => element.getBoundingClientRect().height > 0;

/** Each slide is a list of cells. */
export function slidesOf(cells) {
  const slides = [];
  for (const cell of cells) {
    const type = typeOf(cell);
    if (type === "skip" || type === "notes") continue;
    if (type === "slide" || type === "subslide" || !slides.length) slides.push([]);
    slides.at(-1).push(cell);
  }
  return slides;
}

/** The steps of a slide that is laid out, on a screen with `room` pixels of height. */
export function stepsOf(slide, room) {
  const origin = topOf(slide[0].node);
  const end = slide.at(-1).node.getBoundingClientRect().bottom;
  const pauses = slide.filter((cell) => typeOf(cell) === "fragment").map(pauseBefore);
  const places = slide.flatMap((cell) => [...placesIn(cell)]);
  for (let y = origin; y < end; y += room / 2) places.push({ y, cost: COST.anywhere });

  const edges = pageEdges(origin, places, end, room);
  return edges.slice(1).flatMap((bottom, page) => {
    const top = edges[page];
    const within = pauses.filter((y) => y > top + 1 && y < bottom - 1);
    return [...within, bottom].map((y) => ({ top: top - origin, bottom: y - origin }));
  });
}

/** A fragment of code shows its source at once, so that the class can predict its output. */
function pauseBefore(cell) {
  return cell.outputArea ? cell.inputArea.node.getBoundingClientRect().bottom : topOf(cell.node);
}

/** Where in a cell a page may start. */
function* placesIn(cell) {
  if (!cell.inputArea) return;
  const isFragment = typeOf(cell) === "fragment";
  if (cell.outputArea) {
    yield { y: topOf(cell.node), cost: isFragment ? COST.togetherWithLast : COST.code };
    const outputs = [...cell.node.querySelectorAll(".jp-OutputArea-child")].filter(isDrawn);
    if (outputs.length) yield { y: pauseBefore(cell), cost: isFragment ? 0 : COST.output };
    for (const output of outputs.slice(1)) yield { y: topOf(output), cost: COST.output };
  } else {
    yield { y: topOf(cell.node), cost: COST.prose };
    for (const block of cell.node.querySelectorAll(".jp-MarkdownOutput > * + *")) {
      const last = block.previousElementSibling;
      const leadsIn =
        last.matches("h1, h2, h3, h4") || block.matches("table") || /[:：]\s*$/.test(last.textContent);
      yield { y: topOf(block), cost: leadsIn ? COST.togetherWithLast : COST.prose };
    }
  }
  yield* linesIn(cell.node);
}

function* linesIn(node) {
  // A live widget has a place of a fixed height, and scrolls inside it.
  const all = (selector) =>
    [...node.querySelectorAll(selector)].filter((e) => !e.closest(".jupyter-widgets") && isDrawn(e));
  for (const line of all(".cm-line + .cm-line, tr + tr, li + li")) {
    const isAfterBlank = !line.previousElementSibling.textContent.trim();
    yield { y: topOf(line), cost: isAfterBlank ? COST.blankLine : COST.line };
  }
  for (const text of all("pre")) {
    const { top, bottom } = text.getBoundingClientRect();
    const height = parseFloat(getComputedStyle(text).lineHeight);
    for (let y = top + height; y < bottom - 1; y += height) yield { y, cost: COST.line };
  }
}

/** The cheapest way from `origin` to `end` in pages of at most `room`, found as TeX breaks lines. */
function pageEdges(origin, places, end, room) {
  const inside = places.filter(({ y }) => y > origin && y < end).sort((a, b) => a.y - b.y);
  const edges = [{ y: origin, total: 0 }, ...inside, { y: end, cost: 0 }];
  for (let i = 1; i < edges.length; i++) {
    const edge = edges[i];
    edge.total = Infinity;
    for (let j = i - 1; j >= 0 && edge.y - edges[j].y <= room; j--) {
      const unused = 1 - (edge.y - edges[j].y) / room;
      const total = edges[j].total + edge.cost + COST.page + COST.emptyPage * unused ** 2;
      if (total < edge.total) Object.assign(edge, { total, from: edges[j] });
    }
  }
  const chosen = [];
  for (let edge = edges.at(-1); edge; edge = edge.from) chosen.unshift(edge.y);
  return chosen;
}
