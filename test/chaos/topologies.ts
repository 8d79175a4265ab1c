// The ways in which the harness runs MySQL.
import { type Mysql, startMysql } from "../support/mysql.ts";
import type { FaultProxy } from "../support/proxy.ts";
import { ReplicatedMysql } from "../support/replicated-mysql.ts";
import { ReplicationGroup } from "../support/replication-group.ts";

/** One server; a primary and its standby; or three members of Group Replication. */
export const TOPOLOGIES = ["single", "standby", "group"] as const;
export type Topology = (typeof TOPOLOGIES)[number];

/** The servers share the machine with everything else. None of these touches durability. */
const FLAGS = ["--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=256M", "--binlog-row-image=MINIMAL"];
/** A group needs the performance schema to tell of its members. */
const LEAN_FLAGS = [...FLAGS, "--performance-schema=OFF"];
const GROUP_FLAGS = [...FLAGS, "--group-replication-member-expel-timeout=0"];

export async function startServers(topology: Topology) {
  const pair = topology === "standby" ? await ReplicatedMysql.start(LEAN_FLAGS) : undefined;
  const group = topology === "group" ? await ReplicationGroup.start(GROUP_FLAGS) : undefined;
  const servers = group?.members ?? (pair ? [pair.primary, pair.standby] : [await startMysql({ args: LEAN_FLAGS })]);
  return {
    pair,
    group,
    servers,
    get primary(): Mysql {
      return (group ?? pair)?.primary ?? servers[0];
    },
    /** The URL for a node, by way of its proxy. It names every member of a group, so the node must find the primary. */
    async route(url: string, proxy: FaultProxy): Promise<string> {
      if (!group) return proxy.route(url);
      const ports = await Promise.all(servers.map((server) => proxy.addTarget(server.port)));
      return group.route(url, (member) => ports[servers.indexOf(member)]);
    },
    stop: () => Promise.all(servers.map((server) => server.stop())),
  };
}
