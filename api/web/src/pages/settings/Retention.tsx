import { useGet } from '../../api/hooks';
import { Heading } from '../../ui/Layout';
import { Loaded } from '../../ui/States';
import type { Resource } from './kinds';
import { ResourceForm } from './ResourcePage';

const url = '/v1/retention';

export function Retention() {
  return (
    <>
      <Heading title="Retention" about="Records older than these days are deleted for good. With none set, all are kept." />
      <Loaded from={useGet<Resource>(url)}>{(days) => <ResourceForm url={url} initial={days} />}</Loaded>
    </>
  );
}
