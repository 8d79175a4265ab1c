import { commaList, wholeNumber } from "../input/values.ts";

/** Reads "2,64". */
export function exitCodes(text: string): number[] {
  return commaList(text).map(wholeNumber(1, 255));
}
