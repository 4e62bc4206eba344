import { render } from 'preact';
import { request, withQuery } from './api/http';
import { keepKey, session } from './api/session';
import type { Api } from './api/types';
import { App } from './app/App';
import { followAddress, replace } from './app/router';

/** Follows the address, which may be a sign-in link: #code=CODE&talk=AGENT. */
async function arrive() {
  const link = new URLSearchParams(location.hash.slice(1));
  const code = link.get('code');
  if (!code) return followAddress();
  replace(withQuery('#/talk', { agent: link.get('talk') }));
  try {
    keepKey((await request<Api['NewKey']>('POST', '/v1/sign-in', { code }, { key: null })).secret, 'link');
  } catch (error) {
    session.set({ ...session.get(), notice: `That link did not sign you in: ${(error as Error).message}` });
  }
}

addEventListener('hashchange', arrive);
await arrive();
render(<App />, document.body);
