import type { Api } from '../../api/types';
import { Card, Facts } from '../../ui/Layout';

const figure = (value: number | undefined, unit = '') => (value === undefined ? undefined : `${value.toFixed(1)}${unit}`);

/** How the network treated a call's audio. */
export function Quality({ of }: { of: Api['Quality'] }) {
  return (
    <Card title="Audio quality">
      <Facts
        of={{
          MOS: figure(of.mos, ', estimated'),
          Codec: of.codec,
          Packets: `${of.packets_received} received, ${of.packets_sent} sent`,
          Loss: figure(of.loss_percent, '%'),
          Jitter: figure(of.jitter_ms, ' ms'),
          'Far-end loss': figure(of.remote_loss_percent, '%'),
          'Far-end jitter': figure(of.remote_jitter_ms, ' ms'),
          'Round trip': figure(of.round_trip_ms, ' ms'),
        }}
      />
    </Card>
  );
}
