// The first access token, for a deployment that keeps its secrets elsewhere and sets itself up at every start.

import { EVERY_NAMESPACE, hashSecret, listAccessTokens } from "./access-tokens.ts";
import { insertRows } from "./bulk.ts";
import type { Database } from "./database.ts";

const FIRST_TOKEN_NAME = "first";

/**
 * Stores `secret` as an admin token, unless the database has ever had a token, so that a restart undoes no revocation.
 * Callers that race share the name, and the first of them wins. Returns whether the secret is now a valid token.
 */
export async function storeFirstToken(db: Database, secret: string): Promise<boolean> {
  const hash = hashSecret(secret);
  await db.transaction(async (session) => {
    if ((await listAccessTokens(session)).length > 0) return;
    const row = {
      NAME: FIRST_TOKEN_NAME,
      TOKEN_HASH: hash,
      ROLE: "admin",
      NAMESPACES: JSON.stringify([EVERY_NAMESPACE]),
      CREATED_TIME: Date.now(),
    };
    await insertRows(session, "DETENT_ACCESS_TOKENS", [row], "ignore");
  });
  return (await listAccessTokens(db)).some((token) => token.hash === hash && token.revokedTime === null);
}
