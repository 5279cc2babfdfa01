// One session in real VS Code, step by step, on the binary that MIRVERIFY names.
// tests/editors/run installs what it needs.

import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { test } from "node:test";
import type { FrameLocator, Locator, Page } from "playwright-core";
import { dailyUse } from "./daily-use";
import { firstUse } from "./first-use";
import {
  closeWorkbench,
  commitProjectFolder,
  openWorkbench,
  projectPath,
  writeMachineSettings,
  writeProjectFile,
} from "./workbench";

const SCREENSHOTS = "../tests/editors/screenshots";
const fixture = readFileSync("../tests/editors/fixtures/mistyped.mir", "utf8");
const shader = readFileSync("../tests/editors/fixtures/shader.mir", "utf8");
const log = readFileSync("../tests/editors/fixtures/broken.log", "utf8");

/** The one-based number of a fixture's first line that starts with the text. */
const lineOf = (text: string, file = fixture) =>
  file.split("\n").findIndex((line) => line.startsWith(text)) + 1;
const TYPO_LINE = lineOf("    $vgpr1 = V_ADDD_U32_e32");
const LOAD_LINE = lineOf("    %x:vgpr_32 = GLOBAL_LOAD_DWORD", shader);
const STORE_LINE = lineOf("    GLOBAL_STORE_DWORD", shader);

let page: Page;
let cfg: FrameLocator;

const squiggle = () => page.locator(".squiggly-error");
const statusBar = (text: string | RegExp) => page.locator(".statusbar-item", { hasText: text });
const editorLine = (text: string | RegExp) => page.locator(".view-line", { hasText: text });
const block = (label: string) => cfg.locator("#canvas .block", { hasText: label });
const gone = (locator: Locator) => locator.first().waitFor({ state: "detached" });
const screenshot = (name: string) =>
  page.screenshot({ path: `${SCREENSHOTS}/${name}.png`, animations: "disabled" });

/** Each step builds on those before it. */
const steps: Record<string, () => Promise<void>> = {
  async "the bundled server underlines the mistyped opcode"() {
    await squiggle().waitFor();
    await runCommand("View: Close Primary Side Bar");
    await runCommand("View: Focus Problems");
    const problem = page.locator(".markers-panel .marker-message-line", {
      hasText: "V_ADDD_U32_e32",
    });
    await problem.waitFor();
    assert.match(
      await page.locator(".markers-panel").innerText(),
      new RegExp(`mirverify[^]*Ln ${TYPO_LINE}, Col 14`),
    );
    await statusBar(/gfx90a · LLVM \d+/).waitFor();
    await screenshot("1-diagnostic");
    await runCommand("View: Toggle Panel Visibility");
  },

  async "the CFG marks the faulty block"() {
    await goTo(TYPO_LINE, 16);
    await runCommand("mirverify: Show CFG");
    await block("bb.1").and(cfg.locator(".has-error[aria-current]")).waitFor();
    assert.deepEqual(await cfg.locator(".label").allTextContents(), ["bb.0", "bb.1", "bb.2"]);
    assert.equal(await cfg.locator(".edge").count(), 3);
    assert.equal(await cfg.locator(".has-error").count(), 1);
    await screenshot("2-cfg");
  },

  async "the quick fix clears the squiggle and the mark"() {
    // The graph may have taken the focus as it loaded.
    await goTo(TYPO_LINE, 16);
    await page.keyboard.press("Control+.");
    await page.locator(".action-widget").getByText("Replace with `V_ADD_U32_e32`").waitFor();
    await screenshot("3-quick-fix");
    await page.keyboard.press("Enter");
    await editorLine("V_ADD_U32_e32").waitFor();
    await gone(squiggle());
    await gone(cfg.locator(".has-error"));
    await block("bb.2").locator(".live-in", { hasText: "$vgpr1" }).waitFor();
    await block("bb.1").locator(".pressure", { hasText: "2 VGPR" }).waitFor();
  },

  async "a click or Enter on a block jumps to it"() {
    await block("bb.2").click();
    await statusBar(`Ln ${lineOf("  bb.2:")}, Col 3`).waitFor();
    await block("bb.2").and(cfg.locator("[aria-current]")).waitFor();
    await screenshot("4-jump");
    await block("bb.0").press("Enter");
    await statusBar(`Ln ${lineOf("  bb.0:")}, Col 3`).waitFor();
  },

  async "the graph zooms"() {
    const width = async () => (await block("bb.0").boundingBox())?.width ?? NaN;
    const before = await width();
    await cfg.getByRole("button", { name: "Zoom in" }).click();
    assert.ok((await width()) > before * 1.1);
    await cfg.getByRole("button", { name: "Fit" }).click();
    assert.equal(Math.round(await width()), Math.round(before));
    await editorLine("S_CMP_LG_U32").click();
  },

  async "the CFG follows the cursor, and a name stays text"() {
    await goTo(lineOf("name: do_nothing"), "name: do_nothing".length + 1);
    await cfg.getByRole("heading", { name: "do_nothing" }).waitFor();
    assert.equal(await cfg.locator(".block").count(), 1);
    await page.keyboard.insertText("<b>bold</b>");
    await cfg.getByRole("heading", { name: "do_nothing<b>bold</b>" }).waitFor();
    assert.equal(await cfg.locator("b").count(), 0);
  },

  async "comments start with ; in a body and # outside"() {
    await page.keyboard.press("Control+/");
    await editorLine(/#\sname:\sdo_nothing/).waitFor();
    await page.keyboard.press("Control+/");
    await goTo(TYPO_LINE, 1);
    await page.keyboard.press("Control+/");
    await editorLine(/;\s\$vgpr1\s=\sV_ADD_U32_e32/).waitFor();
  },

  async "a wrong mirverify.path is explained until it is cleared"() {
    await runCommand("File: Revert File");
    await squiggle().waitFor();
    writeMachineSettings({ "mirverify.path": "/nonexistent/mirverify" });
    const notice = page.locator(".notification-toast", { hasText: '"/nonexistent/mirverify"' });
    await notice.waitFor();
    await gone(squiggle());
    await cfg.getByText("The mirverify server is not running.").waitFor();
    await screenshot("5-missing-binary");
    await notice.getByText("Open Setting").click();
    await page.locator(".settings-editor [data-key='mirverify.path']").waitFor();
    await page.getByRole("button", { name: /^Close Modal Editor/ }).click();
    writeMachineSettings({});
    await gone(notice);
    await squiggle().waitFor();
  },

  async "the restart command starts a new server"() {
    await runCommand("mirverify: Restart Server");
    await runCommand("mirverify: Show Log");
    await editorLine(/Starting\s/)
      .nth(2)
      .waitFor();
    await squiggle().waitFor();
    await runCommand("View: Toggle Panel Visibility");
  },

  async "hints name immediates, and hover decodes them"() {
    writeProjectFile("mistyped.mir", shader);
    await editorLine(/offset:\s?16,\scpol:\s?5/).waitFor();
    await goTo(LOAD_LINE, (shader.split("\n")[LOAD_LINE - 1] ?? "").indexOf("5,") + 1);
    await page.locator(".monaco-breadcrumbs", { hasText: /poll_and_publish.*bb\.1/ }).waitFor();
    await block("bb.2").and(cfg.locator(".has-error")).waitFor();
    await runCommand("Show or Focus Hover");
    await page.locator(".monaco-hover", { hasText: "glc, dlc" }).waitFor();
    await screenshot("6-hover");
    await page.keyboard.press("Escape");
  },

  async "completion offers the registers that fit"() {
    await goTo(STORE_LINE, "    GLOBAL_STORE_DWORD %".length + 1);
    await page.keyboard.press("Delete");
    await page.keyboard.press("Control+Space");
    await page.locator(".suggest-widget .focused", { hasText: "%flag" }).waitFor();
    await screenshot("7-completion");
    await page.keyboard.press("Enter");
    await editorLine(/GLOBAL_STORE_DWORD\s%flag,/).waitFor();
    await gone(squiggle());
    await runCommand("File: Revert File");
  },

  async "a diagnostic links to its rule"() {
    await runCommand("View: Focus Problems");
    await page.locator(".markers-panel a", { hasText: "operand-register-class" }).click();
    await editorLine(/#\soperand-register-class\s\(error\)/).waitFor();
    await page
      .locator(".tab", { hasText: "operand-register-class.md" })
      .click({ button: "middle" });
    await runCommand("View: Toggle Panel Visibility");
  },

  async "a huge function is refused with the limit"() {
    const blocks = Array.from({ length: 1001 }, (_, index) => `  bb.${index}:\n    S_NOP 0\n`);
    writeProjectFile(
      "mistyped.mir",
      `# RUN: llc -mtriple=amdgcn %s\n---\nname: huge\nbody: |\n${blocks.join("")}`,
    );
    await editorLine("S_NOP").first().waitFor();
    await goTo(5, 1);
    await cfg.getByText(/huge has 1001 blocks .* at most 1000 blocks/).waitFor();
  },

  async "another log is left alone"() {
    writeProjectFile("build.log", "[1/2] Building: a: b\n");
    await openFile("build.log");
    await statusBar(/^\s*Log\s*$/).waitFor();
  },

  async "a log of llc is checked, and a dump opens as a test"() {
    writeProjectFile("broken.log", log);
    await openFile("broken.log");
    await statusBar("llc Log").waitFor();
    await squiggle().waitFor();
    await goTo(lineOf("  %0:vreg_64", log), 3);
    await block("bb.1").waitFor();
    await screenshot("8-log");
    await runCommand("mirverify: Open Dump as Test");
    await editorLine(/RUN:.*-run-pass=si-fold-operands/).waitFor();
  },

  async "a comparison follows a line as it moves"() {
    const code = ["$sgpr0 = S_MOV_B32 1", "S_NOP 0", "$sgpr0 = S_MOV_B32 2"];
    const body = [...code, "S_ENDPGM 0, implicit $sgpr0"].join("\n    ");
    const header = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n---\nname: f\nbody: |\n  bb.0:";
    writeProjectFile("tuning/schedule.mir", `${header}\n    ${body}\n`);
    commitProjectFolder("tuning");
    await openFile("tuning/schedule.mir");
    await editorLine("S_NOP").waitFor();
    await compareWith("The saved version");
    await statusBar("unchanged").waitFor();
    await goTo(6, 5);
    await page.keyboard.press("Alt+ArrowDown");
    await statusBar(/^\s*proved/).waitFor();
    await page.keyboard.press("Alt+ArrowDown");
    await statusBar("differs").waitFor();
    await squiggle().waitFor();
    await screenshot("9-comparison");
    await page.keyboard.press("Control+s");
    await compareWith("Stop comparing");
    await gone(statusBar("differs"));
    await gone(squiggle());
    await compareWith("The committed version");
    await statusBar("differs").waitFor();
    // Its finding would push those of later steps out of the list of problems.
    await compareWith("Stop comparing");
    await gone(statusBar("differs"));
  },
};

test("VS Code", async (session) => {
  assert.ok(process.env.MIRVERIFY, "MIRVERIFY must name the binary to test");
  rmSync(SCREENSHOTS, { recursive: true, force: true });
  writeProjectFile("mistyped.mir", fixture);
  // No step would pass if a workspace could choose the program.
  writeProjectFile(".vscode/settings.json", '{ "mirverify.path": "/nonexistent/from-workspace" }');
  session.after(closeWorkbench);
  page = await openWorkbench("mistyped.mir");
  cfg = page.frameLocator("iframe.webview").frameLocator("#active-frame");

  const ui = {
    page,
    statusBar,
    editorLine,
    gone,
    screenshot,
    runCommand,
    goTo,
    openFile,
    compareWith,
  };
  for (const [name, step] of Object.entries({ ...steps, ...firstUse(ui), ...dailyUse(ui) })) {
    try {
      await step();
      session.diagnostic(`ok: ${name}`);
    } catch (cause) {
      await screenshot("failure");
      throw new Error(`Failed: ${name}`, { cause });
    }
  }
});

async function runCommand(title: string): Promise<void> {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(`>${title}`);
  await page.locator(".quick-input-list .monaco-list-row", { hasText: title }).first().click();
  // Left where it is, the pointer would raise tooltips in the screenshots.
  await page.mouse.move(0, 0);
}

async function compareWith(choice: string): Promise<void> {
  await runCommand("mirverify: Compare with Saved or Committed Version");
  await page.locator(".quick-input-list .monaco-list-row", { hasText: choice }).click();
}

async function goTo(line: number, column: number): Promise<void> {
  await runCommand("View: Focus First Editor Group");
  await page.keyboard.press("Control+g");
  await page.locator(".quick-input-box input").fill(`:${line}:${column}`);
  await page.keyboard.press("Enter");
  await statusBar(`Ln ${line}, Col ${column}`).waitFor();
}

async function openFile(name: string): Promise<void> {
  await runCommand("View: Focus First Editor Group");
  await page.keyboard.press("Control+p");
  // A search by name may not know of a file that is new.
  await page.locator(".quick-input-box input").fill(projectPath(name));
  const rows = page.locator(".quick-input-list .monaco-list-row", { hasText: basename(name) });
  await rows.first().click();
  await page.mouse.move(0, 0);
}
