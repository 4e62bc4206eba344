import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

/** As much of JSON Schema as forms and the reference read. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  enum?: string[];
  default?: unknown;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  minimum?: number;
  maximum?: number;
  readOnly?: boolean;
  writeOnly?: boolean;
}

export type Content = { description?: string; content?: Record<string, { schema?: Schema }> };

export interface Operation {
  summary?: string;
  tags?: string[];
  security?: object[];
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: Content;
  responses: Record<string, Content>;
}

export interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export const OpenApiContext = createContext<OpenApi>({ paths: {}, components: { schemas: {} } });
export const useOpenApi = () => useContext(OpenApiContext);

export const nameOf = (schema: Schema) => schema.$ref?.split('/').pop();
export const typeOf = (schema: Schema) => [schema.type].flat().find((type) => type !== 'null');

/** Follows a reference. What is written beside it wins. */
export const resolve = (api: OpenApi, schema: Schema = {}): Schema => ({ ...api.components.schemas[nameOf(schema) ?? ''], ...schema });

export const bodySchema = (api: OpenApi, method: string, route: string) =>
  resolve(api, api.paths[route]?.[method]?.requestBody?.content?.['application/json']?.schema);
