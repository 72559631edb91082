import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes, useParams } from "react-router-dom";

function Page() {
  const { name = "home" } = useParams();
  const [page, setPage] = useState();
  useEffect(() => void fetch(`/data/${name}.json`).then((r) => r.json()).then(setPage), [name]);
  if (!page) return <p>Loading…</p>;
  return (
    <>
      <title>{page.title}</title>
      <nav>{page.links.map((to) => <Link key={to} to={`/guide/${to}`}>{to}</Link>)}</nav>
      <main><h1>{page.title}</h1><p>{page.text}</p></main>
    </>
  );
}

createRoot(document.getElementById("app")).render(
  <BrowserRouter>
    <Routes><Route path="/" element={<Page />} /><Route path="/guide/:name" element={<Page />} /></Routes>
  </BrowserRouter>,
);
