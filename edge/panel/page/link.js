// The connection to the controller: its API, the login, and the stream of statuses.

const silence = 3500; // milliseconds without a status, after which nothing on the page is live

export const session = { name: '', role: '', token: sessionStorage.getItem('token') };

const headers = () => session.token ? { Authorization: `Bearer ${session.token}` } : {};

// call returns the answer to a request, or throws an Error with the HTTP status as its code.
export async function call(method, path, body) {
  let response;
  try {
    response = await fetch(`api/${path}`, { method, headers: headers(), body: body && JSON.stringify(body), signal: AbortSignal.timeout(12000) });
  } catch {
    throw new Error('the controller does not answer, so this may not have been done');
  }
  const answer = await response.json().catch(() => ({ text: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.text), { code: response.status });
  return answer;
}

function become(identity) {
  Object.assign(session, identity);
  if (session.token) sessionStorage.setItem('token', session.token);
  else sessionStorage.removeItem('token');
}

const nobody = { name: '', role: '', token: null };

export const logIn = async (name, password) => become(await call('POST', 'session', { name, password }));
export const logOut = () => call('DELETE', 'session').catch(() => {}).then(() => become(nobody));

// refresh learns whether the login has idled or ended.
export async function refresh() {
  const token = session.token;
  if (token) await call('GET', 'session').then(become, error => error.code === 401 && session.token === token && become(nobody));
}

// follow calls on.plant and on.status with the stream's events for ever, and on.lost with the HTTP status, if any, whenever it has broken or gone quiet.
export async function follow(on) {
  for (;;) {
    const abort = new AbortController();
    let timer = setTimeout(() => abort.abort(), silence), code;
    try {
      const response = await fetch('api/events', { headers: headers(), signal: abort.signal });
      code = response.status;
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let text = '', chunk; response.ok && !(chunk = await reader.read()).done;) {
        const events = (text + chunk.value).split('\n\n');
        text = events.pop();
        for (const event of events) {
          const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s);
          clearTimeout(timer);
          timer = setTimeout(() => abort.abort(), silence);
          on[name](JSON.parse(data));
        }
      }
    } catch (error) {
      if (error.name !== 'AbortError') console.warn(error);
    }
    clearTimeout(timer);
    abort.abort();
    on.lost(code);
    await new Promise(resolve => setTimeout(resolve, 1000));
  }
}
