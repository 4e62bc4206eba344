import { type Content, type Operation, useOpenApi } from '../../api/openapi';
import { useRoute } from '../../app/router';
import { Search } from '../../ui/Filters';
import { words } from '../../ui/format';
import { Card, Heading } from '../../ui/Layout';
import { Empty } from '../../ui/States';
import { Fold, Property, Shape } from './Shape';

type Route = Operation & { method: string; path: string };

export function Reference() {
  const wanted = useRoute().query.get('q')?.toLowerCase() ?? '';
  const routes = Object.entries(useOpenApi().paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
    )
    .filter(({ method, path, summary }) => `${method} ${path} ${summary}`.toLowerCase().includes(wanted));
  const tagOf = (route: Route) => route.tags?.[0] ?? 'other';
  return (
    <>
      <Heading title="API reference" about="Everything that this console does, it does through these routes.">
        <a class="button" href="/openapi.json" download>
          OpenAPI document
        </a>
      </Heading>
      <search class="filters">
        <Search name="q" label="Search" hint="A path or a few words" />
      </search>
      {!routes.length && <Empty title="No route matches">Try fewer words.</Empty>}
      {[...new Set(routes.map(tagOf))].map((tag) => (
        <Card key={tag} title={words(tag)}>
          {routes
            .filter((route) => tagOf(route) === tag)
            .map((route) => (
              <Fold
                key={route.method + route.path}
                summary={
                  <>
                    <code class="method">{route.method}</code> <code>{route.path}</code> <span class="muted">{route.summary}</span>
                  </>
                }
              >
                <Described route={route} />
              </Fold>
            ))}
        </Card>
      ))}
    </>
  );
}

function Described({ route }: { route: Route }) {
  const method = route.method === 'GET' ? '' : ` -X ${route.method}`;
  const key = route.security?.length === 0 ? '' : ' -H "Authorization: Bearer $OFFHOOK_API_KEY"';
  return (
    <div class="stack">
      <pre>{`curl${method} "${location.origin}${route.path}"${key}${route.requestBody ? ' -d @body.json' : ''}`}</pre>
      {route.parameters && (
        <div>
          <p class="eyebrow">Parameters</p>
          {route.parameters.map((parameter) => (
            <Property key={parameter.name} {...parameter} note={`in ${parameter.in}`} />
          ))}
        </div>
      )}
      {route.requestBody && <Body title="Body" of={route.requestBody} />}
      {Object.entries(route.responses).map(
        ([status, response]) => status !== 'default' && <Body key={status} title={`Response ${status}`} of={response} />,
      )}
    </div>
  );
}

function Body({ title, of }: { title: string; of: Content }) {
  const content = Object.entries(of.content ?? {});
  return (
    <div>
      <p class="eyebrow">{[title, ...content.map(([type]) => type)].join(' · ')}</p>
      {content.map(([type, { schema }]) => (
        <Shape key={type} schema={schema} />
      ))}
    </div>
  );
}
