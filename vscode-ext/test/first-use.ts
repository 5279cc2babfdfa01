// The steps of someone who starts with an empty file, or with MIR on the clipboard.

import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import which from "which";
import { writeMachineSettings, writeProjectFile } from "./workbench";

export interface Ui {
  page: Page;
  statusBar: (text: string | RegExp) => Locator;
  editorLine: (text: string | RegExp) => Locator;
  gone: (locator: Locator) => Promise<void>;
  screenshot: (name: string) => Promise<unknown>;
  runCommand: (title: string) => Promise<void>;
  goTo: (line: number, column: number) => Promise<void>;
  openFile: (name: string) => Promise<void>;
  compareWith: (choice: string) => Promise<void>;
}

/** Its instruction is on line 5, counted from `---`. */
const functionWith = (line: string) => `---\nname: f\nbody: |\n  bb.0:\n    ${line}\n...\n`;
const runLine = (options: string) => `# RUN: llc ${options} %s\n`;

export function firstUse(ui: Ui): Record<string, () => Promise<void>> {
  const { page, statusBar, editorLine, gone, screenshot, runCommand, goTo, openFile } = ui;
  const { keyboard } = page;
  const suggestion = (text: string) => page.locator(".suggest-widget .focused", { hasText: text });
  const problem = (text: string) =>
    page.locator(".markers-panel .monaco-list-row", { hasText: text });
  const toast = (text: string) => page.locator(".notification-toast", { hasText: text });
  const answer = async (prompt: string, text: string) => {
    await page.locator(".quick-input-message", { hasText: prompt }).waitFor();
    await page.locator(".quick-input-box input").fill(text);
    await keyboard.press("Enter");
  };
  const pasteIntoUntitled = async (text: string) => {
    await runCommand("File: New Untitled Text File");
    await statusBar("Plain Text").waitFor();
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await page.evaluate(`navigator.clipboard.writeText(${JSON.stringify(text)})`);
    await keyboard.press("Control+v");
    await statusBar("LLVM Machine IR").waitFor();
  };

  return {
    async "a new file starts from a skeleton, for the CPU of the settings"() {
      await runCommand("View: Join All Editor Groups");
      writeMachineSettings({ "mirverify.cpu": "gfx1100" });
      writeProjectFile("new.mir", "");
      await openFile("new.mir");
      await statusBar("gfx1100 · LLVM").waitFor();
      // The graph reloads when its group is joined, and may have taken the focus.
      await page.locator(".editor-instance .view-lines").click();
      await keyboard.type("fu");
      await suggestion("new function").waitFor();
      await keyboard.press("Enter");
      await editorLine(/RUN:.*-mcpu=gfx1100/).waitFor();
      // The last line is empty, as llc 22 needs a newline after `...`.
      await page.locator(".line-numbers", { hasText: /^9$/ }).waitFor();
      for (let field = 0; field < 3; field++) await keyboard.press("Tab");
      await keyboard.type("$vg");
      await suggestion("$vgpr0").waitFor();
      await screenshot("9-new-file");
      await keyboard.press("Enter");
    },

    async "an opcode with no suffix gets the forms that fit"() {
      await keyboard.insertText(" = V_MOV_B32 0, implicit $exec");
      await editorLine(/V_MOV_B32\s0/).waitFor();
      await goTo(7, 16);
      await page.locator(".lightBulbWidget, .codicon-gutter-lightbulb").first().waitFor();
      await keyboard.press("Control+.");
      const fixes = page.locator(".action-widget").first();
      await fixes.getByText("V_MOV_B32_e64").waitFor();
      assert.doesNotMatch(await fixes.innerText(), /S_MOV_B32/);
      await keyboard.press("Enter");
      await editorLine(/V_MOV_B32_e32\s0/).waitFor();
      await gone(page.locator(".squiggly-error"));
    },

    async "completing inside a word replaces it, and offers no encoded form"() {
      await goTo(7, "    $vgpr0 = V_MOV_B32_e".length + 1);
      await keyboard.press("Control+Space");
      await suggestion("V_MOV_B32_e32").waitFor();
      assert.doesNotMatch(await page.locator(".suggest-widget").innerText(), /_gfx|_vi/);
      await keyboard.press("ArrowDown");
      await keyboard.press("Enter");
      await editorLine(/=\sV_MOV_B32_e64\s0,/).waitFor();
    },

    async "header keys are offered while they are typed"() {
      await goTo(3, "name: test".length + 1);
      await keyboard.press("Enter");
      await keyboard.type("machineFunctionI", { delay: 30 });
      await suggestion("machineFunctionInfo").waitFor();
      await keyboard.press("Escape");
    },

    async "pasted X86 is recognised, and checked though the settings name a GPU"() {
      await pasteIntoUntitled(runLine("-mtriple=x86_64") + functionWith("$eax = MOV32rr $rbx"));
      await statusBar("x86_64 · LLVM").waitFor();
      await runCommand("View: Focus Problems");
      await problem("needs a GR32 register").waitFor();
    },

    async "a release that never had tables is refused"() {
      writeMachineSettings({ "mirverify.llvm": "17" });
      await problem("the oldest release is 19").first().waitFor();
      writeMachineSettings({});
      await gone(problem("the oldest release is 19"));
    },

    async "advice names settings and commands"() {
      // Only the rows in sight exist, and notes come last.
      await page.locator(".viewpane-filter input").fill("mirverify.");
      await pasteIntoUntitled(functionWith("S_ENDPGM 0"));
      await problem("name it with the setting mirverify.cpu").waitFor();
      await page.locator(".viewpane-filter input").fill("Import Targets");
      await pasteIntoUntitled(runLine("-mtriple=nonesuch") + functionWith("NOP"));
      await problem("mirverify: Import Targets from LLVM").waitFor();
      await screenshot("10-advice");
      await runCommand("View: Toggle Panel Visibility");
    },

    async "the status bar has a function's own CPU"() {
      const ir = 'target triple = "amdgcn"\n  define void @f() "target-cpu"="gfx950" { ret void }';
      await pasteIntoUntitled(`--- |\n  ${ir}\n...\n${functionWith("S_ENDPGM 0")}`);
      await statusBar("gfx950 · LLVM").waitFor();
    },

    async "hover decodes for each CPU"() {
      const runs = ["gfx900", "gfx942"].map((cpu) => runLine(`-mtriple=amdgcn -mcpu=${cpu}`));
      const load = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 1, implicit $exec";
      await pasteIntoUntitled(runs.join("") + functionWith(load));
      await statusBar("gfx900, gfx942").waitFor();
      await goTo(7, `    ${load}`.indexOf("1, implicit") + 1);
      await runCommand("Show or Focus Hover");
      await page
        .locator(".monaco-hover", { hasText: /On gfx900: 1: glc\s*On gfx942: 1: sc0/ })
        .waitFor();
      await screenshot("11-hover-for-each-cpu");
      await keyboard.press("Escape");
    },

    async "targets are imported by a command"() {
      await runCommand("mirverify: Import Targets from LLVM");
      await answer("llvm-config", "/nonexistent/llvm");
      await answer("targets to import", "");
      await toast("The import failed").getByText("/nonexistent/llvm").waitFor();

      // A real import compiles the extractor, so it is tried only on request.
      if (!process.env.LLVM_CONFIG) return;
      await runCommand("mirverify: Import Targets from LLVM");
      await answer("llvm-config", await which(process.env.LLVM_CONFIG));
      await answer("targets to import", "MSP430");
      await toast("Imported MSP430").waitFor({ timeout: 600_000 });
      await screenshot("12-import");
    },
  };
}
