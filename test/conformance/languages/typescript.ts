import { inRepository, type Language } from "../language.ts";

export const typescript: Language = {
  name: "typescript",
  driver: [process.execPath, inRepository("test/conformance/driver.ts")],
  example: [process.execPath, inRepository("sdk/examples/quickstart.ts")],
  cleanExit: 0,
};
