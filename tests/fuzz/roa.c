/* A file of ROAs or of ASPAs, as JSON or CSV. */
#include <string.h>

#include "bgpd-sim/defence/records.h"
#include "bgpd-sim/rpki/rpki.h"
#include "tests/fuzz/fuzz.h"

static void check_roas(const struct bgp_rpki_records *roas)
{
    const struct bgp_roa *roa;

    for (uint32_t i = 0; (roa = bgp_roa_at(roas, i)); i++) {
        fuzz_require(!i || bgp_roa_compare(bgp_roa_at(roas, i - 1), roa) < 0,
                     "ROAs are in order, without repeats");
        fuzz_require(!roa->as || bgp_roas_validate(roas, &roa->prefix, roa->as) == BGP_VALID,
                     "a ROA makes its own prefix valid");
    }
}

static void run(struct bgp_bytes input)
{
    const char *path = fuzz_file(input);

    for (enum bgp_rpki_kind kind = BGP_RPKI_ROAS; kind <= BGP_RPKI_ASPAS; kind++) {
        struct rd_buf error = {0};
        struct bgp_rpki_records *records = bgp_rpki_load(kind, &path, 1, &error);

        fuzz_require(records || strstr(rd_buf_text(&error), path), "a refusal names the file");
        if (records && kind == BGP_RPKI_ROAS)
            check_roas(records);
        bgp_rpki_release(records);
        rd_buf_free(&error);
    }
}

static const char *const seeds[] = {
    "{\"metadata\": {\"a\": [1.5e3, null, \"\\u00e9\\\"\"]}, \"roas\": [\n"
    "{\"asn\": \"AS64500\", \"prefix\": \"192.0.2.0/24\", \"maxLength\": 26},\n"
    "{\"asn\": 0, \"prefix\": \"2001:db8::/32\"}],\n"
    "\"aspas\": [{\"customer_asid\": 64500, \"providers\": [64501, \"AS7\"]}]}",
    "{\"provider_authorizations\": {\"ipv4\": [{\"customer\": \"AS1\", \"providers\": [0]}]}}",
    "\xef\xbb\xbf# note\r\nASN,IP Prefix,Max Length,Trust Anchor\r\nAS1,10.0.0.0/8,24,\"a,b\"\r\n"
    "2,10.1.0.0/16,,c\r\n",
    "1;::/0;128\n",
    NULL,
};

static const char *const dictionary[] = {
    "\"roas\":",       "\"aspas\":",      "\"asn\":",   "\"prefix\":", "\"maxLength\":",
    "\"providers\":[", "\"ipv6\":",       "4294967296", "0.0.0.0/0",   "::ffff:1.2.3.4/128",
    "\\u0000",         "1,1.0.0.0/8,8\n", NULL};

const struct fuzz_target fuzz_roa = {"roa", run, seeds, dictionary, .brief_runs = 500};
