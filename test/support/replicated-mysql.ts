import { type Mysql, queryOnce, startMysql } from "./mysql.ts";

/** Two MySQL servers that follow each other by GTID, of which only the primary takes writes. */
export class ReplicatedMysql {
  primary: Mysql;
  standby: Mysql;

  private constructor(primary: Mysql, standby: Mysql) {
    this.primary = primary;
    this.standby = standby;
  }

  static async start(args: string[] = []): Promise<ReplicatedMysql> {
    const replication = ["--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--relay-log-recovery=ON"];
    const member = (id: number) => startMysql({ args: [`--server-id=${id}`, ...replication, ...args] });
    const [primary, standby] = await Promise.all([member(1), member(2)]);
    await Promise.all([follow(standby, primary), follow(primary, standby)]);
    await setReadOnly(standby, true);
    return new ReplicatedMysql(primary, standby);
  }

  /** Waits until the standby has all that the primary has committed so far. */
  async catchUp(): Promise<void> {
    const [executed] = await queryOnce(this.primary.url, "SELECT @@gtid_executed AS gtids");
    const sql = "SELECT WAIT_FOR_EXECUTED_GTID_SET(?, 600) AS timedOut";
    const [wait] = await queryOnce(this.standby.url, sql, [executed?.gtids]);
    if (Number(wait?.timedOut) !== 0) throw new Error("The standby did not catch up with the primary.");
  }

  /** A lossless switch. The old primary stays up, read-only, with its connections open. */
  async switchPrimary(): Promise<void> {
    await this.catchUp();
    await setReadOnly(this.primary, true);
    await this.catchUp();
    await setReadOnly(this.standby, false);
    [this.primary, this.standby] = [this.standby, this.primary];
  }

  async stop(): Promise<void> {
    await Promise.all([this.primary.stop(), this.standby.stop()]);
  }
}

export async function setReadOnly(server: Mysql, readOnly: boolean): Promise<void> {
  await queryOnce(server.url, readOnly ? "SET GLOBAL super_read_only = ON" : "SET GLOBAL read_only = OFF");
}

async function follow(replica: Mysql, source: Mysql): Promise<void> {
  await queryOnce(
    replica.url,
    `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ?, SOURCE_USER = 'root',
       SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 1000, GET_SOURCE_PUBLIC_KEY = 1`,
    [source.port],
  );
  await queryOnce(replica.url, "START REPLICA");
}
