import { fileURLToPath } from "node:url";

/** How one language's programs are started. Each command is a program and its first arguments. */
export interface Language {
  /** Also the name of its folder in sdk/, if it has one. */
  name: string;
  /** The program that driver.ts describes. */
  driver: string[];
  /** The driver as the benchmarks start it, where `driver` trades speed for a quick start. */
  benchDriver?: string[];
  /** A first program, which schedules one job at DETENT_SERVER, prints "Hello, world!" from its handler, and exits. */
  example?: string[];
  /** Variables for all of these. */
  env?: Record<string, string>;
  /** The driver's exit code after a SIGTERM. */
  cleanExit: number;
}

export const inRepository = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));
