import { outputOf, parseExpiry, type Credential } from './exec-plugin.ts';
import { Fields } from './fields.ts';

/** `auth-provider` came before exec plugins. It keeps its token in the kubeconfig, which is never written here. */
export async function askAuthProvider(name: string, config: Fields): Promise<Credential> {
  if (name === 'oidc') return idToken(config);
  if (name === 'gcp' || name === 'azure') return accessToken(name, config);
  return {};
}

/** An issuer may take a refresh token only once, so to use it and not save the next would log kubectl out. */
function idToken(config: Fields): Credential {
  const token = config.text('id-token');
  const [, claims = ''] = token?.split('.') ?? [];
  const expiresAt = Number(Fields.parse(Buffer.from(claims, 'base64url').toString()).text('exp') ?? Infinity) * 1000;
  if (token && expiresAt > Date.now()) return { token, expiresAt };
  throw new Error('the oidc id-token is missing or has expired. Any kubectl command renews it');
}

async function accessToken(name: string, config: Fields): Promise<Credential> {
  const token = config.text('access-token');
  const expiresAt = parseExpiry(config.text('expiry')) ?? Number(config.text('expires-on') ?? Infinity) * 1000;
  if (token && expiresAt > Date.now()) return { token, expiresAt };

  const command = config.text('cmd-path');
  if (!command) throw new Error(`the ${name} access-token is missing or has expired. Use that cloud's exec plugin`);
  const reply = Fields.parse(await outputOf({ command: `"${command}" ${config.text('cmd-args') ?? ''}`, shell: true }));
  return {
    token: textAt(reply, config.text('token-key') ?? '{.access_token}'),
    expiresAt: parseExpiry(textAt(reply, config.text('expiry-key') ?? '{.token_expiry}')),
  };
}

/** Follows a path such as `{.credential.access_token}`. */
function textAt(reply: Fields, path: string): string | undefined {
  const keys = path.match(/[\w-]+/g) ?? [];
  return keys
    .slice(0, -1)
    .reduce((fields, key) => fields.mapping(key), reply)
    .text(keys.at(-1) ?? '');
}
