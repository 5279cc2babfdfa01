// Opens the pages that $MIRVERIFY writes in the Chromium on the PATH.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import which from "which";

const folder = mkdtempSync(join(tmpdir(), "mirverify-page-"));
const browser = await chromium.launch({ executablePath: await which("chromium") });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const SOUND = [
  "%0:sreg_32 = S_MOV_B32 1",
  "%1:vgpr_32 = COPY %0:sreg_32",
  "S_ENDPGM 0, implicit %1",
];

/**
 * @param {string} name
 * @param {[string, string[]][]} passes
 */
function story(name, passes) {
  const dumps = passes.map(
    ([pass, code]) =>
      `# *** IR Dump After A (${pass}) ***:\n# Machine code for function ${name}: IsSSA, TracksLiveness\n\n` +
      `bb.0:\n  ${code.join("\n  ")}\n\n# End machine code for function ${name}.\n\n`,
  );
  return dumps.join("");
}

/**
 * Fails the test if the page has an error, or asks for anything but itself.
 * @param {import("node:test").TestContext} context
 * @param {string} log
 */
async function open(context, log) {
  const flags = ["passes", "--format=html", "--mtriple=amdgcn", "--mcpu=gfx900", "-"];
  const path = join(folder, "page.html");
  writeFileSync(
    path,
    spawnSync(process.env.MIRVERIFY ?? "mirverify", flags, { input: log }).stdout,
  );
  const [page, url] = [await browser.newPage(), pathToFileURL(path).href];
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  const settled = () => page.waitForSelector("#diff[aria-busy=false]");
  await page.goto(url);
  assert.deepEqual(faults, []);
  await settled();
  return {
    page,
    texts: (/** @type {string} */ selector) => page.locator(selector).allTextContents(),
    press: async (/** @type {string} */ key) => {
      await page.keyboard.press(key);
      await settled();
    },
  };
}

const BROKEN =
  story("good", [["finalize-isel", SOUND]]) +
  story("bad", [
    ["finalize-isel", SOUND],
    ["machine-cse", ["S_NOP 0", ...SOUND]],
    ["si-fold-operands", ["S_NOP 0", ...SOUND.slice(1)]],
    ["machine-sink", SOUND.slice(1)],
  ]);

test("it opens at the first broken pass, with the finding on its line", async (context) => {
  const { texts } = await open(context, BROKEN);
  assert.deepEqual(await texts("#functions :checked"), ["bad (error)"]);
  assert.deepEqual(await texts("[aria-selected=true] .name"), ["si-fold-operands"]);
  assert.deepEqual(await texts(".line.removed"), [SOUND[0]]);
  assert.deepEqual(await texts(".current .number"), ["27", "37"]);
  assert.deepEqual(await texts(".current .marked"), ["%0"]);
  assert.match(String(await texts(".current .finding")), /^error\[undefined-register\]: `%0`/);
  assert.ok((await texts("#legend span")).includes("occupancy 10"));
});

test("the keys, the chart and the address choose a pass", async (context) => {
  const { page, texts, press } = await open(context, BROKEN);
  const chosen = async () => String(await texts("#functions :checked, [aria-selected=true] .name"));
  for (const [key = "", wanted] of [
    ["k", "bad (error),machine-cse"],
    ["ArrowUp", "bad (error),finalize-isel"],
    ["ArrowUp", "bad (error),finalize-isel"],
    ["End", "bad (error),machine-sink"],
    ["[", "good,finalize-isel"],
    ["b", "bad (error),si-fold-operands"],
  ]) {
    await press(key);
    assert.equal(await chosen(), wanted, key);
  }
  await page.locator("#chart rect").nth(1).click();
  await page.reload();
  assert.equal(await chosen(), "bad (error),machine-cse");
});

test("it follows the system into the dark, unless it is told not to", async (context) => {
  const { page, press } = await open(context, BROKEN);
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);
  await press("t");
  assert.equal(await paper(), light);
});

test("the text of the log stays text", async (context) => {
  const markup = "</script><!--<img src=x onerror=alert(1)>é";
  const code = [`INLINEASM &"${markup}" [sideeffect] [attdialect]`, ...SOUND];
  const log = story(markup, [[markup.replace(/[ ()]/g, ""), code]]) + `LLVM ERROR: ${markup}\n`;
  const { page, texts } = await open(context, log);
  assert.equal(await page.locator("img").count(), 0);
  for (const selector of ["#functions", "#diff", "#story"]) {
    assert.ok(String(await texts(selector)).includes(markup), selector);
  }
});

test("a long function is folded, and drawn only where it is seen", async (context) => {
  const filler = Array.from({ length: 5000 }, (_, index) => `S_NOP ${index}`);
  const log = story("long", [
    ["finalize-isel", [...filler, ...SOUND]],
    ["machine-cse", [...filler, ...SOUND.slice(1)]],
  ]);
  const { page, texts, press } = await open(context, log);
  assert.deepEqual(await texts(".fold"), ["4997 unchanged lines"]);
  await press("a");
  assert.ok((await page.locator(".row").count()) < 1500);
  const finding = await page.locator(".current .finding").boundingBox();
  assert.ok(finding && finding.y > 0 && finding.y < (page.viewportSize()?.height ?? 0));
  await page.locator("#diff").evaluate((pane) => (pane.scrollTop = pane.scrollHeight / 2));
  await page.getByText("S_NOP 2500", { exact: true }).first().waitFor();
});
