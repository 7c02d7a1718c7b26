// A plugin for QEMU that writes, to its log, how many instructions a program of one thread executed.
// Debian ships no header for plugins, so the few functions that it needs are declared here.
#include <stdint.h>
#include <stdio.h>

struct block;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*callback)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*callback)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*callback)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_outs(const char *);

int qemu_plugin_version = 1;
static unsigned long long executed;

static void on_entry(unsigned processor, void *length) {
    (void)processor;
    executed += (uintptr_t)length;
}

static void on_translation(uint64_t plugin, struct block *block) {
    (void)plugin;
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_entry, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void on_exit_of_program(uint64_t plugin, void *data) {
    char text[32];
    (void)plugin, (void)data;
    snprintf(text, sizeof text, "%llu", executed);
    qemu_plugin_outs(text);
}

int qemu_plugin_install(uint64_t plugin, const void *information, int count, char **arguments) {
    (void)information, (void)count, (void)arguments;
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_atexit_cb(plugin, on_exit_of_program, NULL);
    return 0;
}
