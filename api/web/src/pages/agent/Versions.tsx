import { useState } from 'preact/hooks';
import { useAll } from '../../api/hooks';
import { request } from '../../api/http';
import type { Api } from '../../api/types';
import { Action } from '../../ui/Action';
import { when } from '../../ui/format';
import { Card } from '../../ui/Layout';
import { Empty, Loaded } from '../../ui/States';
import { Differences } from './Differences';

type Props = { url: string; draft: Api['Agent']; onRestored: (draft: Api['Agent']) => void };

export function Versions(props: Props) {
  return (
    <Loaded from={useAll<Api['Version']>(`${props.url}/versions`)}>
      {(versions) =>
        versions.length ? (
          <History {...props} versions={versions.toSorted((a, b) => b.version - a.version)} />
        ) : (
          <Empty title="Not published yet">Each time you publish, a version is kept here.</Empty>
        )
      }
    </Loaded>
  );
}

function History({ url, draft, onRestored, versions }: Props & { versions: Api['Version'][] }) {
  const states = [{ ...draft, label: 'Draft' }, ...versions.map((version) => ({ ...version, label: `Version ${version.version}` }))];
  // Start with the newest change there is.
  const [to, setTo] = useState(draft.unpublished_changes || versions.length === 1 ? 0 : 1);
  const [from, setFrom] = useState(to + 1);
  const content = (place: number) => ({ name: states[place]?.name, ...states[place]?.config });
  const picker = (label: string, value: number, pick: (place: number) => void) => (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => pick(Number(event.currentTarget.value))}>
        {states.map((state, place) => (
          <option key={state.label} value={place}>
            {state.label}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <div class="columns">
      <Card title="Differences">
        <div class="filters">
          {picker('From', from, setFrom)}
          {picker('To', to, setTo)}
        </div>
        <Differences from={content(from)} to={content(to)} />
      </Card>
      <Card title="History">
        {versions.map(({ version, published_at }) => (
          <div key={version} class="row spread">
            <div>
              <strong>Version {version}</strong>
              <p class="help">{when(published_at)}</p>
            </div>
            <Action
              ask={{
                title: `Restore version ${version}?`,
                text: 'It replaces the draft, and any unsaved changes. Calls use it once you publish.',
                verb: 'Restore',
              }}
              done={`Version ${version} is now the draft.`}
              run={async () => onRestored(await request<Api['Agent']>('POST', `${url}/versions/${version}/restore`))}
            >
              Restore
            </Action>
          </div>
        ))}
      </Card>
    </div>
  );
}
