import { Heading } from '../../ui/Layout';
import { SecretMaker } from './SecretMaker';

const rotation = {
  title: 'Rotate the signing secret?',
  text: 'Once the overlap is over, a server that knows only the old secret will refuse the node’s requests.',
  verb: 'Rotate',
};

export function Signing() {
  return (
    <>
      <Heading title="Signing secret" about="It signs tool, admission and webhook requests. It is shown only when it is made." />
      <SecretMaker title="Make a new one" route="/v1/signing-secret/rotate" verb="Rotate" ask={rotation} />
    </>
  );
}
