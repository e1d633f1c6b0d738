import js from "@eslint/js";
import globals from "globals";

// These came before the checks. Every other script is linted, and must ask for its types to be checked.
const UNCHECKED = [
  "authors", "cards", "chat", "choice", "compile", "detect", "dom", "examples", "fields", "geometry", "heatmap",
  "ladder-actions", "ladder-form", "ladder-plot", "ladder", "library-menu", "library", "main", "pairs", "panel",
  "picker", "runner", "server", "steer", "storage", "subject", "tabs",
];

const asksForTypes = {
  create: (context) => ({
    Program(node) {
      if (!context.sourceCode.text.startsWith("// @ts-check")) context.report({ node, message: "Open with // @ts-check." });
    },
  }),
};

export default [
  { ignores: [".*/", "build/", ...UNCHECKED.map((name) => `assets/web/scripts/${name}.js`)] },
  js.configs.recommended,
  {
    files: ["assets/**/*.js"],
    languageOptions: { globals: globals.browser },
    plugins: { own: { rules: { "asks-for-types": asksForTypes } } },
    rules: { "own/asks-for-types": "error" },
  },
];
