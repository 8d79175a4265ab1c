import { Detent } from "detent";

const detent = new Detent({ servers: process.env.DETENT_SERVER ?? "localhost:7420" });

detent.work({
  greet: (run) => {
    console.log(`Hello, ${run.data.name}! This was due at ${run.scheduledTime.toISOString()}.`);
    void detent.close(); // A real worker stays. This one reports its result and exits.
  },
});

await detent.scheduleJob({
  job: { key: `greet-${Date.now()}`, handler: "greet", data: { name: "world" } },
  triggers: [{ once: { at: new Date(Date.now() + 1000) } }],
});
