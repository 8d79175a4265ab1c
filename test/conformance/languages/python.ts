import { inRepository, type Language } from "../language.ts";

const script = (dependencies: "oldest" | "newest", file: string) =>
  [`sdk/python/.venv-${dependencies}/bin/python`, `sdk/python/${file}`].map(inRepository);

export const python: Language = {
  name: "python",
  // The oldest supported grpcio is the likeliest to mishandle an outage.
  driver: script("oldest", "conformance/driver.py"),
  benchDriver: script("newest", "conformance/driver.py"),
  example: script("newest", "examples/quickstart.py"),
  cleanExit: 0,
};
