import java.awt.*;
import java.awt.event.*;
import java.nio.file.*;
import javax.swing.*;

/** The same as tk.py, in Swing. */
public class Swing {
    static void log(String kind, String value) {
        try {
            Files.writeString(Path.of(System.getenv("PROBE_LOG")), "[\"" + kind + "\", \"" + value + "\"]\n");
        } catch (java.io.IOException cause) {
            throw new RuntimeException(cause);
        }
    }

    static void show() {
        var frame = new JFrame("Swing");
        var square = new JPanel();
        var field = new JTextField();
        var menu = new JPopupMenu();
        var item = menu.add("Item");
        item.setBackground(Color.BLUE);
        item.addActionListener(event -> log("menu", "Item"));
        menu.setLightWeightPopupEnabled(false);
        square.setComponentPopupMenu(menu);
        square.setBackground(Color.RED);
        square.setPreferredSize(new Dimension(100, 100));
        square.addMouseListener(new MouseAdapter() {
            public void mousePressed(MouseEvent event) {
                square.setBackground(Color.GREEN);
            }
        });
        field.addActionListener(event -> log("text", field.getText()));
        frame.add(square);
        frame.add(field, BorderLayout.SOUTH);
        frame.pack();
        frame.setVisible(true);
    }

    public static void main(String[] arguments) throws Exception {
        // The reader ends with the last writer.
        var keeper = Files.newOutputStream(Path.of(System.getenv("PROBE_LOG")));
        SwingUtilities.invokeLater(Swing::show);
        Thread.currentThread().join();
        keeper.close();
    }
}
