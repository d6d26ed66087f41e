// The page's state is an object of strings, which is kept in the fragment of its address.

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const fragment = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
