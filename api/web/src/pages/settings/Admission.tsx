import { useState } from 'preact/hooks';
import { useGet } from '../../api/hooks';
import { get, type Problem, request } from '../../api/http';
import { Action } from '../../ui/Action';
import { Heading } from '../../ui/Layout';
import { Loaded, Notice } from '../../ui/States';
import type { Resource } from './kinds';
import { ResourceForm } from './ResourcePage';

const url = '/v1/sip/admission-url';
const removal = { title: 'Remove the admission hook?', text: 'Calls will be admitted without asking your server.', verb: 'Remove' };
const orUnset = (from: string) =>
  get<Resource>(from).catch((problem: Problem): Resource | Promise<never> => (problem.status === 404 ? {} : Promise.reject(problem)));

export function Admission() {
  const [removals, setRemovals] = useState(0);
  return <Hook key={removals} onRemoved={() => setRemovals(removals + 1)} />;
}

function Hook({ onRemoved }: { onRemoved: () => void }) {
  const hook = useGet(url, 0, orUnset);
  return (
    <>
      <Heading title="Admission hook" about="Your server is asked before each call is answered, and may refuse it.">
        {Boolean(hook.data?.url) && (
          <Action ask={removal} done="Removed." run={() => request('DELETE', url).then(onRemoved)}>
            Remove
          </Action>
        )}
      </Heading>
      <Loaded from={hook}>
        {(settings) => (
          <>
            {!settings.url && <Notice tone="good">No hook is set, so calls are admitted without asking.</Notice>}
            <ResourceForm url={url} initial={settings} onSaved={hook.reload} />
          </>
        )}
      </Loaded>
    </>
  );
}
