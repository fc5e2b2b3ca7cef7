/* The extension that DuckDB loads. It starts Python and hands over to extension.py.
 *
 * It needs no headers of either: Python's functions are looked up at run time. build.py defines LIBPYTHON, EXECUTABLE
 * and START, a Python script that defines `load`.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <stdio_ext.h>
extern FILE *_IO_list_all; /* every open stream, the newest first */
#endif

typedef struct {
    void (*set_error)(void *info, const char *error);
} extension_access; /* its first field */

static void *python;
static int terminal = -1;

#define PYTHON(result, name, ...) ((result (*)(__VA_ARGS__))dlsym(python, #name))

static bool run(const char *script) {
    int state = PYTHON(int, PyGILState_Ensure, void)();
    int failed = PYTHON(int, PyRun_SimpleString, const char *)(script);
    PYTHON(void, PyGILState_Release, int)(state);
    return !failed;
}

static void set(void *config, const char *option, int64_t value) {
    PYTHON(int, PyInitConfig_SetInt, void *, const char *, int64_t)(config, option, value);
}

/* Returns NULL, or why it could not. */
static const char *start_python(void) {
    void *config = PYTHON(void *, PyInitConfig_Create, void)(); /* it leaves the signals to DuckDB */
    const char *fault = "Python could not start";
    set(config, "isolated", 0);
    set(config, "use_environment", 1);
    set(config, "user_site_directory", 1);
    set(config, "utf8_mode", 1);
    /* Python finds its environment from this. Left alone, it would take the first python3 on the PATH. */
    PYTHON(int, PyInitConfig_SetStr, void *, const char *, const char *)(config, "program_name", EXECUTABLE);
    if (PYTHON(int, Py_InitializeFromInitConfig, void *)(config)) {
        PYTHON(int, PyInitConfig_GetError, void *, const char **)(config, &fault);
        return fault;
    }
    PYTHON(void, PyInitConfig_Free, void *)(config);
    PYTHON(void *, PyEval_SaveThread, void)();
    return NULL;
}

bool sqlmine_init_c_api(void *info, extension_access *access) {
    if (!python) {
        /* Global, because compiled modules expect to find Python's symbols in the process. */
        python = dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL);
        const char *fault = !python ? dlerror() : PYTHON(int, Py_IsInitialized, void)() ? NULL : start_python();
        if (fault) {
            python = NULL;
            access->set_error(info, fault);
            return false;
        }
    }
    char call[80];
    snprintf(call, sizeof call, "load(%zu, %zu)", (size_t)info, (size_t)access);
    if (run(START) && run(call)) return true;
    access->set_error(info, "sqlmine: could not start in " EXECUTABLE ". The lines above say why.");
    return false;
}

#ifdef __GLIBC__
static void leave(int status, void *unused) {
    (void)unused;
    run("import atexit; atexit._run_exitfuncs()");
    fflush(NULL);
    _exit(status);
}
#endif

/* Makes exit() skip the destructors of every library loaded so far: a cancelled job may still be running in one. */
void sqlmine_guard_exit(void) {
#ifdef __GLIBC__
    on_exit(leave, NULL);
#endif
}

/* What the shell reads its commands from: the innermost script, or else standard input. */
static FILE *commands(void) {
#ifdef __GLIBC__
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain)
        if (__freadable(stream) && !__fwritable(stream)) return stream;
#endif
    return stdin;
}

/* Makes some lines the next that the shell reads. Its line editor ignores them unless the terminal is out of sight. */
void sqlmine_push_input(const char *lines) {
    FILE *stream = commands();
    for (size_t i = strlen(lines); i--;) ungetc((unsigned char)lines[i], stream);
    if (stream == stdin && isatty(STDIN_FILENO)) {
        int nothing = open("/dev/null", O_RDONLY);
        terminal = dup(STDIN_FILENO);
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
}

void sqlmine_restore_terminal(void) {
    if (terminal < 0) return;
    dup2(terminal, STDIN_FILENO);
    close(terminal);
    terminal = -1;
}
