import { InvalidArgumentError } from "commander";

export function whole(text: string): number {
  const digits = text.replaceAll(/[,_]/g, "");
  if (!/^0*[1-9]\d*$/.test(digits)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(digits);
}
