import { NativeConnection } from "@temporalio/worker";
import { messageOf, OutlastError, type Variables } from "#engine";
import { Unavailable } from "../lib/store/backend.js";

const HOST_AND_PORT = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;
/** Not a failed handshake or a refused key, which waiting does not fix. */
const NO_CONNECTION = /tcp connect error|dns error/;

export interface TemporalConnection {
  connection: NativeConnection;
  namespace?: string;
}

/**
 * Returns a function that connects to the embedded server, or to the cluster in Temporal's variables and profile. Those
 * are read now, so that a missing certificate is reported before Temporal's runtime starts.
 */
export async function createConnector(
  settings: Variables,
  embedded?: Promise<string>,
): Promise<() => Promise<TemporalConnection>> {
  if (embedded) return async () => ({ connection: await NativeConnection.connect({ address: await embedded }) });
  const refuse = (error: unknown): never => {
    // A transport error arrives as Rust's debug output.
    const cause = /message: "(.+?)" }/.exec(messageOf(error))?.[1] ?? messageOf(error).replace(/\.$/, "");
    throw new (NO_CONNECTION.test(messageOf(error)) ? Unavailable : OutlastError)(
      `Temporal at ${settings.TEMPORAL_ADDRESS} cannot be used: ${cause}. Check the TEMPORAL_ variables, and that it is up.`,
    );
  };
  const overrideEnvVars = settings as Record<string, string>;
  const { connectionOptions, namespace = "default" } = await import("@temporalio/envconfig")
    .then(({ loadClientConnectConfig }) => loadClientConnectConfig({ overrideEnvVars }))
    .catch(refuse);
  if (!HOST_AND_PORT.test(connectionOptions.address ?? ""))
    throw new OutlastError("TEMPORAL_ADDRESS is not an address. Write it as HOST:PORT, with no scheme or path.");
  return async () => {
    const connection = await NativeConnection.connect(connectionOptions).catch(refuse);
    await connection.workflowService.describeNamespace({ namespace }).catch(async (error: unknown) => {
      await connection.close();
      refuse(error);
    });
    return { connection, namespace };
  };
}
