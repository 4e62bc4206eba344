// The module that the node serves as /offhook.js.
export { Call, startCall } from './call';
export type { CallEvents, CallOptions, CallState, Role } from './types';
