import { awsRegion, type Endpoint, messageOf, ProviderError, type Variables } from "#engine";
import { loadPeer } from "../../lib/system/peers.js";

type Credentials = () => Promise<{ accessKeyId: string; secretAccessKey: string; sessionToken?: string }>;

interface Generator {
  getToken(config: { credentials: Credentials; region: string; expiresInSeconds: number }): Promise<string>;
}

interface Profiles {
  fromIni(init: object): Credentials;
}

const KEY_SECONDS = 600;

/** Cached by AWS settings, because signing in to a profile can take a request or a process. */
const keys = new Map<string, { key: string; until: number }>();

/** Bedrock takes a short-lived key that is signed with the user's AWS credentials, so the usual SDKs can reach it. */
export async function withBedrockKey(endpoint: Endpoint, variables: Variables): Promise<Endpoint> {
  const settings = JSON.stringify(Object.entries(variables).filter(([name]) => /^(AWS_|HOME$)/.test(name)));
  const known = keys.get(settings);
  if (known && known.until > Date.now()) return { ...endpoint, key: known.key };

  const { getToken } = await loadPeer<Generator>("@aws/bedrock-token-generator", variables);
  const config = {
    credentials: await credentialsIn(variables),
    region: awsRegion(variables),
    expiresInSeconds: KEY_SECONDS,
  };
  const key = await getToken(config).catch((error: unknown) => {
    const cause = `The AWS credentials for ${endpoint.name} cannot be used. ${messageOf(error)}`;
    throw new ProviderError("fatal", cause, { noAccess: true });
  });
  keys.set(settings, { key, until: Date.now() + 60_000 });
  return { ...endpoint, key };
}

/** Not AWS's default chain, which would read the service's stale environment. */
async function credentialsIn(variables: Variables): Promise<Credentials> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, HOME } = variables;
  if (accessKeyId && secretAccessKey)
    return async () => ({ accessKeyId, secretAccessKey, sessionToken: variables.AWS_SESSION_TOKEN });
  const { fromIni } = await loadPeer<Profiles>("@aws-sdk/credential-providers", variables);
  return fromIni({
    profile: variables.AWS_PROFILE,
    filepath: variables.AWS_SHARED_CREDENTIALS_FILE ?? (HOME && `${HOME}/.aws/credentials`),
    configFilepath: variables.AWS_CONFIG_FILE ?? (HOME && `${HOME}/.aws/config`),
    clientConfig: { region: awsRegion(variables) },
    ignoreCache: true,
  });
}
