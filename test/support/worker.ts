// An SDK worker in a process of its own, for tests that kill or freeze one. Usage: worker.ts SERVERS CAPACITY
import { Detent } from "../../sdk/index.ts";
import { obedientHandler } from "./handler.ts";

const [servers = "", capacity] = process.argv.slice(2);
const detent = new Detent({ servers });
const work = obedientHandler((seen) => console.log(JSON.stringify(seen)));

process.on("SIGTERM", () => detent.close());
await detent.work({ work }, { capacity: Number(capacity), name: `pid-${process.pid}` }).ready();
console.log("ready");
