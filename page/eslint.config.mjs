import css from "@eslint/css";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const style = {
  files: ["**/*.css"],
  language: "css/css",
  extends: [css.configs.recommended],
  rules: {
    // Some variables are set by the script.
    "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
    "css/use-baseline": ["error", { available: 2024, allowProperties: ["user-select"] }],
  },
};

export default defineConfig(style, {
  files: ["**/*.js"],
  extends: [js.configs.recommended, ts.configs.strictTypeChecked, ts.configs.stylisticTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    // The compiler knows the names of the browser and of Node.js.
    "no-undef": "off",
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    "@typescript-eslint/no-floating-promises": [
      "error",
      {
        allowForKnownSafeCalls: [
          { from: "package", package: "node:test", name: ["test", "it", "describe"] },
        ],
      },
    ],
    // Names from a user's file must never be parsed as markup.
    "no-restricted-properties": [
      "error",
      ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
    ],
  },
});
