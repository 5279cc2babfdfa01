// The steps of someone who tunes kernels, and reads llc's logs. Each opens a file of its own.

import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import type { Ui } from "./first-use";
import { projectPath, writeMachineSettings, writeProjectFile } from "./workbench";

const log = readFileSync("../tests/editors/fixtures/broken.log", "utf8");

/** With no header, its code starts on line 6. */
const testOf = (code: string[], header = "") =>
  `# RUN: llc -mtriple=amdgcn -mcpu=gfx900 %s\n---\nname: f\n${header}body: |\n  bb.0:\n` +
  `${code.map((line) => `    ${line}\n`).join("")}...\n`;

export function dailyUse(ui: Ui): Record<string, () => Promise<void>> {
  const { page, statusBar, editorLine, gone, screenshot, runCommand, goTo, compareWith } = ui;
  const { keyboard } = page;
  const menuRow = (text: string | RegExp) =>
    page.locator(".action-widget .monaco-list-row", { hasText: text });
  const open = async (name: string, text: string) => {
    writeProjectFile(name, text);
    await ui.openFile(name);
    await page.locator(".tab.active", { hasText: name }).waitFor();
  };

  return {
    async "Enter after a complete register starts a line"() {
      const code = ["%1:sreg_32 = S_MOV_B32 1", "%10:sreg_32 = S_MOV_B32 2", "$sgpr0 = COPY "];
      await open("enter.mir", testOf(code));
      await statusBar("gfx900 · LLVM").waitFor();
      await goTo(8, "    $sgpr0 = COPY ".length + 1);
      await keyboard.type("%1", { delay: 30 });
      await page.locator(".suggest-widget .focused", { hasText: /^%1(?!0)/ }).waitFor();
      await keyboard.press("Enter");
      await statusBar("Ln 9, Col 5").waitFor();
      await editorLine(/COPY\s%1$/).waitFor();
    },

    async "a refused Tidy says why"() {
      await open("untidy.mir", testOf(["S_NOPP 0"]));
      await page.locator(".squiggly-error").waitFor();
      await runCommand("Source Action...");
      await menuRow("Cannot tidy: line 6 cannot be read").waitFor();
      await screenshot("13-refused-tidy");
      await keyboard.press("Escape");
    },

    async "the status bar says when waits are not checked"() {
      const header =
        "noVRegs: true\ntracksDebugUserValues: true\nframeInfo: { isCalleeSavedInfoValid: true }\n";
      const load = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec";
      const read = "$vgpr1 = V_MOV_B32_e32 $vgpr0, implicit $exec";
      await open("final.mir", testOf([load, read, "S_ENDPGM 0"], header));
      await statusBar("waits not checked").waitFor();
      await screenshot("14-waits-not-checked");
      await goTo(2, 1);
      await keyboard.insertText("# mirverify: stage(final)\n");
      await page.locator(".squiggly-warning").waitFor();
      await gone(statusBar("waits not checked"));
    },

    async "the status bar shows the user's llc, whose refusal may have no words"() {
      writeProjectFile("llc", "#!/bin/sh\necho 'error: <stdin>:6:5: ' >&2\nexit 1\n");
      chmodSync(projectPath("llc"), 0o755);
      await open("judged.mir", testOf(["S_ENDPGM 0"]));
      writeMachineSettings({ "mirverify.llc": projectPath("llc") });
      await statusBar("your llc").waitFor();
      await goTo(6, 6);
      await runCommand("Show or Focus Hover");
      await page.locator(".monaco-hover", { hasText: "and gives no reason" }).waitFor();
      await screenshot("15-llc");
      await keyboard.press("Escape");
      writeMachineSettings({});
      await gone(statusBar("your llc"));
    },

    async "a release is typed into the settings"() {
      await statusBar("gfx900 · LLVM").click();
      const input = page.locator(".settings-editor [data-key='mirverify.llvm'] input");
      await input.fill("22");
      await screenshot("16-settings");
      await page.locator(".is-configured[data-key='mirverify.llvm']").waitFor();
      await page.getByRole("button", { name: /^Close Modal Editor/ }).click();
      await statusBar("gfx900 · LLVM 22").waitFor();
    },

    async "a dump from Triton is checked, and stays compared after a reload"() {
      const code = ["$sgpr0 = S_MOV_B32 1", "$sgpr0 = S_MOV_B32 2", "S_ENDPGM 0, implicit $sgpr0"];
      const dag = "---\n========== SCHEDULING DAG ==========\nregion 0 0\n";
      await open("kernel.txt", testOf(code) + dag);
      await page.locator(".squiggly-info").waitFor();
      await statusBar("LLVM Machine IR").waitFor();
      await compareWith("The saved version");
      await statusBar("unchanged").waitFor();
      await goTo(6, 5);
      await keyboard.press("Alt+ArrowDown");
      await statusBar("differs").waitFor();
      await keyboard.press("Control+s");
      await gone(page.locator(".tab.active.dirty"));
      await Promise.all([page.waitForEvent("load"), runCommand("Developer: Reload Window")]);
      // The page's address names the file that it opens.
      await page.locator(".tab.active", { hasText: "mistyped.mir" }).waitFor();
      await statusBar(" · LLVM").waitFor();
      await ui.openFile("kernel.txt");
      await statusBar("differs").waitFor();
    },

    async "its scheduling DAG is cut off by a quick fix"() {
      await goTo(11, 3);
      await keyboard.press("Control+.");
      await menuRow("Cut off the scheduling DAG").waitFor();
      await screenshot("17-triton");
      await keyboard.press("Enter");
      await gone(editorLine("SCHEDULING"));
      await keyboard.press("Control+s");
      await gone(page.locator(".tab.active.dirty"));
      assert.match(readFileSync(projectPath("kernel.txt"), "utf8"), /\$sgpr0\n\.\.\.\n$/);
    },

    async "a log that is too large for extensions is checked in a terminal"() {
      await open("huge.log", log + `${"-".repeat(1023)}\n`.repeat(51 * 1024));
      const toast = page.locator(".notification-toast", { hasText: "huge.log is not checked" });
      await toast.waitFor();
      await screenshot("18-large-log");
      await toast.getByRole("button", { name: "Check in Terminal" }).click();
      await page.locator(".xterm-rows", { hasText: /Checked\s1\sfile:\s1\serror/ }).waitFor();
    },
  };
}
