import type { Api } from '../../api/types';
import { Badge } from '../../ui/Badge';

/** A trunk's registration and pings, with what went wrong. */
export function TrunkState({ of }: { of?: Api['TrunkState'] }) {
  const fault = of?.registration?.last_error ?? of?.reachability?.last_error;
  return (
    <>
      {of?.registration && <Badge of={of.registration.state} />}{' '}
      {of?.reachability && <Badge of={of.reachability.reachable ? 'reachable' : 'unreachable'} />}
      {fault && <p class="muted">{fault}</p>}
    </>
  );
}
