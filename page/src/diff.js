// The code before and after a pass, side by side, with the findings on their lines.

/** @import { Finding, Line } from "./data.js" */
import { alignLines, common, isLabel, opcode } from "./align.js";
import { element, findingElement } from "./data.js";

const CONTEXT_ROWS = 3;
/** Rows are drawn so many at a time, when they come near the window. */
const CHUNK_ROWS = 50;
/** A diff of up to so many is drawn at once, which lets the browser search it. */
const EAGER_ROWS = 400;
const ROW_HEIGHT = 18;

/**
 * @typedef {object} Row
 * @property {Line | undefined} old
 * @property {Line | undefined} now
 * @property {boolean} isChanged
 * @property {Finding[]} findings
 *
 * @typedef {{ start: number, end: number, node: HTMLElement }} Chunk
 */

export class Diff {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Chunk[]} */
  #chunks = [];
  /** @type {Set<string | undefined>} The lines that are gone from one place and stand in another. */
  #moved = new Set();
  #current = -1;
  #litRegister = "";
  #pane;
  #observer;

  /** @param {HTMLElement} pane */
  constructor(pane) {
    this.#pane = pane;
    this.#observer = new IntersectionObserver(
      (entries) => {
        const near = new Set(entries.filter((it) => it.isIntersecting).map((it) => it.target));
        for (const chunk of this.#chunks) if (near.has(chunk.node)) this.#draw(chunk);
      },
      { root: pane, rootMargin: "100% 0px" },
    );
    pane.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.matches(".register")) this.#light(target.textContent);
    });
  }

  /**
   * @param {Line[] | undefined} before The first dump has none.
   * @param {Line[]} after
   * @param {Finding[]} findings
   */
  load(before, after, findings) {
    const byRow = Map.groupBy(findings, (finding) => finding.place?.row);
    const pairs = before
      ? alignLines(before.map(textOf), after.map(textOf))
      : after.map((_, row) => [-1, row]);
    this.#rows = pairs.map(([left = -1, right = -1]) => {
      const [old, now] = [before?.[left], after[right]];
      const isChanged = before !== undefined && old?.text !== now?.text;
      return { old, now, isChanged, findings: byRow.get(right) ?? [] };
    });
    const changed = this.#rows.filter((row) => row.isChanged);
    const gone = new Set(changed.map((row) => row.old?.text));
    this.#moved = new Set(changed.map((row) => row.now?.text).filter((text) => gone.has(text)));
    const digits = String(after.at(-1)?.number ?? 0).length;
    this.#pane.style.setProperty("--gutter", `${digits + 2}ch`);
  }

  /** @param {boolean} showsAll Or else only what is near a change or a finding. */
  layOut(showsAll) {
    const hasChange = this.#rows.some((row) => row.isChanged);
    const isShown = this.#rows.map(() => showsAll || !hasChange);
    let label = -1;
    for (const [index, row] of this.#rows.entries()) {
      if (row.now && isLabel(row.now.text)) label = index;
      if (!row.isChanged && row.findings.length === 0) continue;
      isShown.fill(true, Math.max(0, index - CONTEXT_ROWS), index + CONTEXT_ROWS + 1);
      if (label >= 0) isShown[label] = true;
    }

    this.#observer.disconnect();
    this.#pane.replaceChildren();
    [this.#chunks, this.#current] = [[], -1];
    for (let start = 0, end = 0; start < isShown.length; start = end) {
      while (end < isShown.length && isShown[end] === isShown[start]) end++;
      const isWorthFolding = !isShown[start] && end - start > CONTEXT_ROWS;
      this.#pane.append(isWorthFolding ? this.#fold(start, end) : this.#reserve(start, end));
    }
    const isShort = isShown.filter(Boolean).length <= EAGER_ROWS;
    for (const chunk of this.#chunks.slice(0, isShort ? undefined : 1)) this.#draw(chunk);
    this.#pane.scrollTop = 0;
    const gravest = ["error", "warning"].find((it) => this.#rows.some((row) => has(row, it)));
    if (gravest) this.#seek(1, (row) => has(row, gravest));
    else if (showsAll) this.seekChange(1);
  }

  /** @param {1 | -1} direction */
  seekChange(direction) {
    this.#seek(direction, (row, index) => row.isChanged && !this.#rows[index - 1]?.isChanged);
  }

  seekFinding() {
    this.#seek(1, (row) => row.findings.length > 0);
  }

  /**
   * Goes to the next row that is wanted, and on from the other end.
   * @param {1 | -1} direction
   * @param {(row: Row, index: number) => boolean} isWanted
   */
  #seek(direction, isWanted) {
    const wanted = this.#rows.flatMap((row, index) => (isWanted(row, index) ? [index] : []));
    if (direction < 0) wanted.reverse();
    const index = wanted.find((it) => (it - this.#current) * direction > 0) ?? wanted[0] ?? -1;
    const chunk = this.#chunks.find(({ start, end }) => start <= index && index < end);
    if (!chunk) return;
    this.#current = index;
    this.#draw(chunk);
    this.#pane.querySelector(".current")?.classList.remove("current");
    const node = chunk.node.children[index - chunk.start];
    node?.classList.add("current");
    node?.scrollIntoView({ block: "center" });
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  #fold(start, end) {
    const button = element("button", "fold", `${end - start} unchanged lines`);
    button.addEventListener("click", () => {
      button.replaceWith(this.#reserve(start, end));
      this.#pane.focus();
    });
    return button;
  }

  /**
   * Room for some rows.
   * @param {number} first
   * @param {number} last The one after them.
   */
  #reserve(first, last) {
    const room = document.createDocumentFragment();
    for (let start = first; start < last; start += CHUNK_ROWS) {
      const [end, node] = [Math.min(last, start + CHUNK_ROWS), element("div", "")];
      node.style.minHeight = `${(end - start) * ROW_HEIGHT}px`;
      this.#chunks.push({ start, end, node });
      this.#observer.observe(node);
      room.append(node);
    }
    return room;
  }

  /** @param {Chunk} chunk */
  #draw({ start, end, node }) {
    if (node.hasChildNodes()) return;
    for (const row of this.#rows.slice(start, end)) {
      const [left, right] = [words(row.old), words(row.now)];
      const kept = row.isChanged ? common(left, right) : [];
      const made = element(
        "div",
        "row",
        ...this.#side(row, row.old, "removed", new Set(kept.map(([at]) => at)), []),
        ...this.#side(row, row.now, "added", new Set(kept.map(([, at]) => at)), row.findings),
      );
      for (const finding of row.findings) made.append(findingElement(finding));
      node.append(made);
    }
  }

  /**
   * A line's number and its code.
   * @param {Row} row
   * @param {Line | undefined} line
   * @param {"added" | "removed"} change
   * @param {Set<number>} kept The words that the other side has too.
   * @param {Finding[]} findings
   */
  #side(row, line, change, kept, findings) {
    if (!line) return [element("span", "number"), element("span", "line absent")];
    const cell = element("span", isLabel(line.text) ? "line label" : "line");
    if (row.isChanged) cell.classList.add(this.#moved.has(line.text) ? "moved" : change);
    const [name, encoder] = [opcode(line.text), new TextEncoder()];
    let end = 0;
    for (const [index, word] of words(line).entries()) {
      const start = end;
      if (findings.length > 0) end += encoder.encode(word).length;
      const finding = findings.find(({ place }) => place && place.start < end && start < place.end);
      const classes = [
        kept.size > 0 && !kept.has(index) && "word",
        word === name && "opcode",
        /^[%$]\w/.test(word) && "register",
        word === this.#litRegister && "lit",
        finding && `marked ${finding.severity}`,
      ].filter(Boolean);
      cell.append(classes.length > 0 ? element("span", classes.join(" "), word) : word);
    }
    cell.normalize();
    return [element("span", "number", String(line.number)), cell];
  }

  /**
   * Marks every mention of a register, or takes the marks away again.
   * @param {string} register
   */
  #light(register) {
    this.#litRegister = register === this.#litRegister ? "" : register;
    for (const node of this.#pane.querySelectorAll(".register")) {
      node.classList.toggle("lit", node.textContent === this.#litRegister);
    }
  }
}

/** @param {Line} line */
function textOf(line) {
  return line.text;
}

/**
 * @param {Row} row
 * @param {string} severity
 */
function has(row, severity) {
  return row.findings.some((finding) => finding.severity === severity);
}

/**
 * @param {Line | undefined} line
 * @returns {string[]}
 */
function words(line) {
  return line?.text.match(/%[a-z][\w.-]*|[%$]\w+|[\w-]+|./gsu) ?? [];
}
