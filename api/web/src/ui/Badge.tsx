import type { Api } from '../api/types';
import { words } from './format';

const tones: Record<string, string[]> = {
  good: ['success', 'delivered', 'completed', 'published', 'taking_calls', 'registered', 'reachable'],
  live: ['active', 'ringing', 'pending', 'unpublished_changes', 'refusing_calls', 'registering'],
  bad: [
    'failure',
    'failed',
    'provider_error',
    'internal_error',
    'node_lost',
    'media_timeout',
    'signalling_timeout',
    'dial_failed',
    'unreachable',
  ],
};

export function Badge({ of }: { of: string }) {
  return <span class={`badge ${Object.keys(tones).find((tone) => tones[tone]?.includes(of)) ?? ''}`}>{words(of)}</span>;
}

export const CallBadge = ({ call }: { call: Api['CallSummary'] }) => <Badge of={call.end_reason ?? call.status} />;

export function AgentBadge({ agent }: { agent: Api['Agent'] }) {
  return <Badge of={!agent.published_version ? 'draft' : agent.unpublished_changes ? 'unpublished_changes' : 'published'} />;
}
