import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Pattern;

/** Answers one question a line. The words of both are UTF-8 in hexadecimal. */
public class Oracle {
    public static void main(String[] arguments) {
        var hex = HexFormat.of();
        var answers = new StringBuilder();
        new BufferedReader(new InputStreamReader(System.in)).lines().forEach(line -> {
            var words = Arrays.stream(line.split(" ", -1))
                .map(word -> new String(hex.parseHex(word), StandardCharsets.UTF_8))
                .toArray(String[]::new);
            answers.append(hex.formatHex(answer(words).getBytes(StandardCharsets.UTF_8)) + "\n");
        });
        System.out.print(answers);
    }

    static String answer(String[] words) {
        try {
            if (words[0].equals("time")) {
                var time = Instant.ofEpochSecond(0, Long.parseLong(words[2]));
                var format = DateTimeFormatter.ofPattern(words[1], Locale.US);
                return format.format(time.atZone(ZoneId.of(words[3])));
            }
            var matcher = Pattern.compile(words[1]).matcher(words[2]);
            return matcher.find() ? "found " + matcher.group("message") : words[2];
        } catch (IllegalArgumentException error) {
            return "refused";
        }
    }
}
