// What mirverify has put into the page. `page.rs` writes these types.

/**
 * @typedef {object} Report
 * @property {string} source
 * @property {string} summary
 * @property {Finding[]} remarks Those that belong to no function.
 * @property {Story[]} functions
 *
 * @typedef {object} Story
 * @property {string} name
 * @property {string[]} verdicts
 * @property {string} tally
 * @property {string | null} command It makes a test of the fault.
 * @property {Finding[]} remarks Those that have no line in a dump.
 * @property {Step[]} steps The first dump, and each that changed the code.
 *
 * @typedef {object} Step
 * @property {string} pass
 * @property {string} size
 * @property {number} line That of its dump in the log.
 * @property {number} last_line That of the last dump with the same code.
 * @property {"proved" | "tested" | "unproven" | "differs" | null} verdict
 * @property {string | null} reason
 * @property {"error" | "warning" | null} fault
 * @property {Record<string, number>} peaks
 * @property {number | null} occupancy
 * @property {Finding[]} findings
 *
 * @typedef {object} Finding
 * @property {string} rule
 * @property {"error" | "warning" | "note"} severity
 * @property {string} message
 * @property {string[]} details
 * @property {{ row: number, start: number, end: number } | null} place In bytes of its line.
 *
 * @typedef {object} Line
 * @property {number} number In the log.
 * @property {string} text
 */

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

export function readReport() {
  /** @type {unknown} */
  const report = JSON.parse(byId("report").textContent);
  return /** @type {Report} */ (report);
}

/**
 * A dump is unpacked only when it is shown, so a large log costs little to open.
 * @param {Step} step
 * @param {number} firstLine The number to count from.
 * @returns {Promise<Line[]>}
 */
export async function readDump(step, firstLine) {
  const packed = Uint8Array.from(atob(byId(`dump-${step.line}`).textContent), (byte) =>
    byte.charCodeAt(0),
  );
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const lines = (await new Response(stream).text()).split("\n");
  return lines.flatMap((text, index) => (text ? [{ number: firstLine + index, text }] : []));
}

/**
 * Strings become text, and never markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {Finding} finding */
export function findingElement({ rule, severity, message, details }) {
  const title = element("span", "badge", `${severity}[${rule}]: `);
  return element(
    "div",
    `finding ${severity}`,
    title,
    message,
    ...details.map((it) => element("p", "", it)),
  );
}
