/* Builds the Cerune compiler with nothing but a C compiler. From the root of a checkout:
 *
 *     cc -o bootstrap/run bootstrap/bootstrap.c && bootstrap/run OUT
 *
 * CC picks the C compiler. docs/bootstrap.md says what each step proves. */

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _WIN32
#include <direct.h>
#include <process.h>
#else
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#define MAX_WORDS 64
#define SOURCE "selfhost/main.ceru"

static const char *out;
static time_t started;

static void fail(const char *message, const char *subject, int cause) {
    fprintf(stderr, "bootstrap: %s %s%s%s\n", message, subject, cause ? ": " : "", cause ? strerror(cause) : "");
    exit(1);
}

static char *join(const char *first, const char *second, const char *third) {
    char *text = malloc(strlen(first) + strlen(second) + strlen(third) + 1);
    if (!text) fail("out of memory for", third, 0);
    return strcat(strcat(strcpy(text, first), second), third);
}

static char *in_out(const char *name) {
    return join(out, "/", name);
}

#ifdef _WIN32
static int make_folder(const char *path) {
    return _mkdir(path);
}

/* Windows joins the words with spaces again, so each needs its quotes. */
static int spawn(char **words) {
    char *quoted[MAX_WORDS] = {0};
    for (int i = 0; words[i]; i++) quoted[i] = join("\"", words[i], "\"");
    return (int)_spawnvp(_P_WAIT, words[0], (const char *const *)quoted);
}
#else
static int make_folder(const char *path) {
    return mkdir(path, 0777);
}

static int spawn(char **words) {
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        execvp(words[0], words);
        fail("cannot start", words[0], errno);
    }
    return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}
#endif

/* `words` ends with a null. No shell sees them. */
static void run(char **words) {
    printf("[%3.0f s]", difftime(time(NULL), started));
    for (int i = 0; words[i]; i++) printf(" %s", words[i]);
    putchar('\n');
    fflush(stdout);
    if (spawn(words) != 0) fail("this step failed:", words[0], 0);
}

/* `more` is a second source file, or null. */
static void compile(const char *program, char *level, char *source, char *more) {
    const char *chosen = getenv("CC");
    char *words[MAX_WORDS] = {0};
    int count = 0;
    char *word = strtok(join(chosen && *chosen ? chosen : "cc", "", ""), " ");
    for (; word && count < MAX_WORDS - 8; word = strtok(NULL, " ")) words[count++] = word;
    words[count++] = level;
    words[count++] = "-o";
    words[count++] = in_out(program);
    words[count++] = source;
    if (more) words[count++] = more;
    words[count] = "-lm";
    run(words);
}

static void emit_c(const char *compiler, char *environment, const char *output) {
    run((char *[]){in_out(compiler), "emit-c", SOURCE, "-D", environment, "-o", in_out(output), NULL});
}

static FILE *open_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) fail("cannot read", path, errno);
    return file;
}

static void require_same(const char *first_path, const char *second_path) {
    FILE *first = open_file(first_path), *second = open_file(second_path);
    for (int byte = 0; byte != EOF;) {
        byte = getc(first);
        if (byte != getc(second)) fail("no fixed point:", join(second_path, " differs from ", first_path), 0);
    }
    fclose(first);
    fclose(second);
}

int main(int argc, char **argv) {
    FILE *source = fopen(SOURCE, "rb");
    if (argc != 2 || argv[1][0] == '-' || !source) {
        fputs("usage, from the root of a checkout: bootstrap/run OUT\n", stderr);
        return 1;
    }
    fclose(source);
    out = argv[1];
    started = time(NULL);
    if (make_folder(out) != 0 && errno != EEXIST) fail("cannot make", out, errno);

    /* The first two compilers run once each, so optimizing them would take longer than it saves. */
    compile("wasm2c", "-O0", "bootstrap/wasm2c.c", NULL);
    run((char *[]){in_out("wasm2c"), "bootstrap/stage1.wasm", in_out("cerune1.c"), NULL});
    compile("cerune1", "-O0", in_out("cerune1.c"), "bootstrap/wasi.c");

    emit_c("cerune1", "env=core", "cerune2.c");
    compile("cerune2", "-O0", in_out("cerune2.c"), NULL);

    emit_c("cerune2", "env=full", "cerune3.c");
    compile("cerune3", "-O1", in_out("cerune3.c"), NULL);

    emit_c("cerune3", "env=full", "cerune4.c");
    require_same(in_out("cerune3.c"), in_out("cerune4.c"));
    printf("[%3.0f s] fixed point: %s emits its own source\n", difftime(time(NULL), started), in_out("cerune3"));
    return 0;
}
