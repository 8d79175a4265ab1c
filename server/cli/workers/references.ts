// A worker's settings may name a secret in place of holding it: ${NAME} for a variable, and ${file:PATH} for a file.

import { resolve } from "node:path";
import { invalid } from "../../errors.ts";
import { messageOf } from "../errors.ts";
import { readText } from "../input/file.ts";

/** $NAME counts only as a whole word in capitals, because URLs and passwords hold dollar signs too. */
const REFERENCE = /\$\$(?=\{)|\$\{([^}]*)(\}?)|(?<![\w$])\$(?:\$(?=[A-Z])|([A-Z][A-Z\d_]*)\b)/g;

/** Adapts a value to the text around its reference. */
type Adapter = (value: string, before: string, after: string) => string;

/** Fills in the references of one worker, and remembers what they gave, so that it can be kept secret. */
export class References {
  readonly values: string[] = [];
  readonly variables: string[] = [];
  readonly #directory: string;

  /** A relative path starts from `directory`. */
  constructor(directory: string) {
    this.#directory = directory;
  }

  /** No refusal repeats the text, which may hold a secret. */
  async fill(field: string, text: string, adapt: Adapter = (value) => value): Promise<string> {
    let [filled, end] = ["", 0];
    for (const { 0: whole, 1: braced, 2: closing, 3: bare, index } of text.matchAll(REFERENCE)) {
      if (closing === "") throw invalid(field, "has a ${ that is not closed; write $${ for those characters");
      filled += text.slice(end, index);
      end = index + whole.length;
      const reference = bare ?? braced?.trim();
      filled += reference === undefined ? "$" : adapt(await this.#read(field, reference), filled, text.slice(end));
    }
    return filled + text.slice(end);
  }

  async #read(field: string, reference: string): Promise<string> {
    const [, path, name] = /^(?:file:\s*(.+)|(?:env:\s*)?([a-z_]\w*))$/i.exec(reference) ?? [];
    let value: string | undefined;
    if (name) {
      this.variables.push(name);
      value = process.env[name];
    } else if (path) {
      value = await readText(resolve(this.#directory, path)).catch((error) => {
        throw invalid(field, messageOf(error));
      });
    } else {
      throw invalid(field, `a reference is \${NAME} or \${file:PATH}`);
    }
    // Editors and `echo` end a file with a line break.
    const trimmed = value?.trim();
    const source = name ? `the variable ${name}` : `the file ${path}`;
    if (!trimmed) throw invalid(field, `${source} is ${value === undefined ? "not set" : "empty"}`);
    this.values.push(trimmed);
    return trimmed;
  }
}
