import { useState } from 'preact/hooks';
import { useAction } from '../api/hooks';
import { request } from '../api/http';
import { keepKey, session } from '../api/session';
import { useStore } from '../app/store';
import { Form } from '../form/Form';
import { Brand, Heading } from '../ui/Layout';
import { Notice } from '../ui/States';

export function SignIn() {
  const { notice } = useStore(session);
  const [key, setKey] = useState('');
  const action = useAction();
  async function signIn() {
    await request('GET', '/v1/node', undefined, { key });
    keepKey(key, 'typed');
  }
  return (
    <main class="gate">
      <Brand />
      <Heading title="Sign in" about="Open the link that the node printed when it started, or give an API key." />
      {notice && !action.error && <Notice tone="warn">{notice}</Notice>}
      <Form error={action.error} onSubmit={() => action.run(signIn)}>
        <label class="field">
          API key
          <input
            type="password"
            required
            pattern="[!-~]+"
            autocomplete="off"
            value={key}
            onInput={(event) => setKey(event.currentTarget.value.trim())}
          />
        </label>
        <button type="submit" class="primary" aria-disabled={action.busy}>
          Sign in
        </button>
        <p class="help">
          The first key is <code>OFFHOOK_API_KEY</code>, or else in the file <code>api-key</code> of the node’s data directory.
        </p>
      </Form>
    </main>
  );
}
