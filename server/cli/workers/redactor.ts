// Endpoints repeat what they were sent, as in "Cannot POST /hooks/TOKEN", and their answers are stored and logged.

const HIDDEN = "[hidden]";
/** Hiding anything shorter would garble every answer, and would show where the secret stood. */
const SHORTEST_SECRET = 4;
/** A call's own signature, with which a reader could replay it. */
const SIGNATURE = /v1(?:,|%2c)[\w+/=%\\&#;]{44,}/gi;
/** An escape makes a character at most this long, as "\\u0026" is. */
const ESCAPED_LENGTH = 7;

const hex = (code: number, digits: number) => code.toString(16).padStart(digits, "0");

/** Matches a character as it is, and as URLs, JSON and HTML spell it. */
function spellingsOf(character: string): string {
  if (/[a-z\d]/i.test(character)) return character;
  const units = character.split("").map((unit) => hex(unit.charCodeAt(0), 4));
  const plain = String.raw`\\{0,3}${units.map((unit) => `\\u${unit}`).join("")}`;
  const inUrl = Array.from(Buffer.from(character), (byte) => `%(?:25)?${hex(byte, 2)}`).join("");
  const inJson = units.map((unit) => String.raw`\\{1,2}u${unit}`).join("");
  return `(?:${inUrl}|${inJson}|&#?\\w{1,8};|${plain}${character === " " ? "|\\+" : ""})`;
}

/** Replaces known secrets in a text. */
export class Redactor {
  readonly #patterns: RegExp[];
  readonly #longest: number;

  constructor(secrets: string[]) {
    const known = [...new Set(secrets)].filter(({ length }) => length >= SHORTEST_SECRET);
    this.#patterns = [SIGNATURE, ...known.map((secret) => new RegExp(Array.from(secret, spellingsOf).join(""), "gi"))];
    this.#longest = Math.max(0, ...known.map(({ length }) => length));
  }

  /** Every secret is sought in the original text, because one may overlap another. */
  hide(text: string): string {
    const found = this.#patterns.flatMap((pattern) => [...text.matchAll(pattern)]).sort((a, b) => a.index - b.index);
    let [shown, end] = ["", -1];
    for (const { 0: secret, index } of found) {
      if (index > end) shown += text.slice(Math.max(end, 0), index) + HIDDEN;
      end = Math.max(end, index + secret.length);
    }
    return shown + text.slice(Math.max(end, 0));
  }

  /** For a text that was cut short. Its last word is left out, because it may be the beginning of a secret. */
  hideInCutText(text: string): string {
    const shown = this.hide(text);
    const lastWord = Math.max(shown.lastIndexOf(" "), shown.lastIndexOf("\n")) + 1;
    return shown.slice(0, Math.max(lastWord, shown.length - this.#longest * ESCAPED_LENGTH));
  }
}
