import { Command } from "@commander-js/extra-typings";
import { startMysql } from "../support/mysql.ts";
import { Overrun } from "./ahead.ts";
import { TRIALS } from "./scenarios.ts";

const command = new Command("npm run bench --")
  .argument("[scenario...]")
  .option("--repeats <n>", "how often each trial runs", Number, 3)
  .option("--scale <factor>", "multiplies every size", Number, 1)
  .option("--no-peers", "runs Detent alone")
  .option("--mysql <url>", "uses this server instead of starting one")
  .option("--node-options <flags>", "NODE_OPTIONS for the servers, such as --cpu-prof")
  .parse();
const options = command.opts();

await using cleanups = new AsyncDisposableStack();
const mysql = options.mysql
  ? { url: options.mysql }
  : cleanups.adopt(await startMysql({ args: ["--innodb-buffer-pool-size=1G"] }), (server) => server.stop());
const sized = (count: number) => Math.ceil(count * options.scale);
for (let repeat = 0; repeat < options.repeats; repeat++) {
  for (const name of command.args.length > 0 ? command.args : Object.keys(TRIALS)) {
    for (;;) {
      try {
        const figures = await TRIALS[name]({ mysql, sized, repeat, minutes: 0, nodeOptions: options.nodeOptions });
        console.log(
          name,
          JSON.stringify(figures, (_, v) => (typeof v === "number" ? +v.toFixed(2) : v)),
        );
        break;
      } catch (error) {
        if (!(error instanceof Overrun)) throw error;
        console.error(`${name}: ${error.message}; again`);
      }
    }
  }
}
