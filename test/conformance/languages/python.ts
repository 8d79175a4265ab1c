import { inRepository, type Language } from "../language.ts";

const script = (file: string) => [inRepository("sdk/python/.venv/bin/python"), inRepository(`sdk/python/${file}`)];

export const python: Language = {
  name: "python",
  driver: script("conformance.py"),
  example: script("example.py"),
  env: { PYTHONUTF8: "1" },
  cleanExit: 0,
};
