import { skipToken, useQuery } from "@connectrpc/connect-query";
import { Group } from "@mantine/core";
import { OrganizationIcon } from "@primer/octicons-react";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { useScope } from "../lib/use-scope.ts";
import { Link } from "./link.tsx";
import { PauseAlert, PauseOrResume } from "./pauses.tsx";

const tenantViews = [
  { view: "jobs", label: "Jobs", params: {} },
  { view: "runs", label: "Runs", params: { show: "all" } },
  { view: "timeline", label: "Timeline", params: {} },
] as const;

/** A tenant's name, which narrows the Runs view to it, and from anywhere else leads to its jobs. Nothing for no tenant. */
export function TenantLink({ name }: { name: string | undefined }) {
  const { view, param, to } = usePlace();
  const params = { tenant: name, exact: "1" };
  return (
    name && (
      <Link
        className="tenant-link"
        title="Tenant"
        href={view === "runs" ? to("runs", { ...params, show: param("show") }) : to("jobs", params)}
      >
        <OrganizationIcon size={12} /> <bdi>{name}</bdi>
      </Link>
    )
  );
}

/** The tenant that a view is filtered by: whether it is paused, the way to change that, and its other views. */
export function TenantBar() {
  const { view: current, to } = usePlace();
  const { tenant: name } = useScope();
  // Of the names that begin with it, a name itself comes first.
  const request = { namespace: useNamespace(), namePrefix: name, pageSize: 1 };
  const [tenant] = useQuery(rpc.listTenants, name ? request : skipToken).data?.tenants ?? [];
  if (tenant?.name !== name) return null;
  const target = { case: "tenant", value: name } as const;
  return (
    <>
      <section className="panel tenant-bar" aria-label="Tenant">
        <span>
          <OrganizationIcon /> Tenant <bdi>{name}</bdi>
        </span>
        <Group gap="md">
          {tenantViews.map(
            ({ view, label, params }) =>
              view !== current && (
                <Link key={view} href={to(view, { ...params, tenant: name, exact: "1" })}>
                  {label}
                </Link>
              ),
          )}
          {!tenant.paused && <PauseOrResume target={target} paused={false} confirm={pauseWarning(name)} />}
        </Group>
      </section>
      {tenant.paused && <PauseAlert target={target} by={tenant.paused} />}
    </>
  );
}

const pauseWarning = (tenant: string) =>
  `No scheduled run of the tenant ${tenant} will start, in any group or handler, until it is resumed. ` +
  "The slots of its repeating triggers during the pause will be skipped.";
