import { inRepository, type Language } from "../language.ts";

const script = (file: string) => ["sdk/python/.venv-newest/bin/python", `sdk/python/${file}`].map(inRepository);

export const python: Language = {
  name: "python",
  driver: script("conformance/driver.py"),
  example: script("examples/quickstart.py"),
  cleanExit: 0,
};
