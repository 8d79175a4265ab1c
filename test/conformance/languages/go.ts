import { inRepository, type Language } from "../language.ts";

export const go: Language = {
  name: "go",
  driver: [inRepository("sdk/go/bin/conformance")],
  example: [inRepository("sdk/go/bin/example")],
  cleanExit: 0,
};
