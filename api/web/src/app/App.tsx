import { useGet } from '../api/hooks';
import { type OpenApi, OpenApiContext } from '../api/openapi';
import { session } from '../api/session';
import { SignIn } from '../pages/SignIn';
import { ConfirmDialog } from '../ui/Confirm';
import { Empty, Loaded } from '../ui/States';
import { Toast } from '../ui/Toast';
import { Navigation } from './Navigation';
import { useRoute } from './router';
import { sections } from './sections';
import { useStore } from './store';

export function App() {
  return useStore(session).key ? <Console /> : <SignIn />;
}

function Console() {
  const route = useRoute();
  const api = useGet<OpenApi>('/openapi.json');
  const current = route.section || 'talk';
  const section = sections.find(({ name }) => name === current);
  const page = route.id && section?.item ? section.item(route.id) : section?.page();
  return (
    <div class="shell">
      <Navigation current={current} />
      <main key={`${current}/${route.id}`}>
        <Loaded from={api}>
          {(document) => (
            <OpenApiContext.Provider value={document}>
              {page ?? <Empty title="There is no such page">Pick one from the menu.</Empty>}
            </OpenApiContext.Provider>
          )}
        </Loaded>
      </main>
      <ConfirmDialog />
      <Toast />
    </div>
  );
}
