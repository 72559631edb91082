import { createApp } from "vue/dist/vue.esm-bundler.js";
import { createRouter, createWebHashHistory } from "vue-router";

const Page = {
  data: () => ({ page: null }),
  async created() {
    const body = JSON.stringify({ query: "page", variables: { name: this.$route.params.name || "home" } });
    const headers = { "Content-Type": "application/json" };
    this.page = await (await fetch("/graphql", { method: "POST", headers, body })).json();
    document.title = this.page.title;
  },
  template: `<template v-if="page">
    <nav><router-link v-for="to in page.links" :to="'/guide/' + to">{{ to }}</router-link></nav>
    <main><h1>{{ page.title }}</h1><p>{{ page.text }}</p></main></template>`,
};
const routes = [{ path: "/", component: Page }, { path: "/guide/:name", component: Page }];

createApp({ template: `<router-view :key="$route.path" />` })
  .use(createRouter({ history: createWebHashHistory(), routes }))
  .mount("#app");
